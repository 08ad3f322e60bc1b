// Stands in for the default browser: writes the address that it is given into a file.
// usage: browser.exe FILE URL
#include <stdio.h>

int main(int count, char **words) {
    FILE *file = count == 3 ? fopen(words[1], "wb") : NULL;
    return !file || fprintf(file, "%s\n", words[2]) < 0 || fclose(file) != 0;
}
