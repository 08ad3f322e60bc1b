// Indexes the words of some made-up documents and answers queries about them, with three memory
// mistakes for memtrace to find:
//
// - remember_query() keeps every query for ever;
// - add_posting() grows its list by one entry at a time;
// - find_word() makes a copy of each word just to look at it.
#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BUCKETS = 4096, VOCABULARY = 3000, DOCUMENTS = 400, DOCUMENT_WORDS = 2000 };
enum { QUERIES_PER_DOCUMENT = 50, WORD_BYTES = 16 };

struct word {
    struct word *next;
    char *text;
    int *documents;
    size_t document_count;
};

struct past_query {
    struct past_query *next;
    char *text;
};

static struct word *buckets[BUCKETS];
static struct past_query *history;

static void *checked(void *memory) {
    if (!memory) {
        fputs("word_index: out of memory\n", stderr);
        exit(EXIT_FAILURE);
    }
    return memory;
}

// Low numbers come up most, as common words do.
static void make_word(char word[WORD_BYTES]) {
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    unsigned limit = 1 + (unsigned)(state >> 48) % VOCABULARY;
    snprintf(word, WORD_BYTES, "Word%u", (unsigned)(state >> 24) % limit);
}

static char *load_document(void) {
    char *text = checked(malloc((size_t)DOCUMENT_WORDS * WORD_BYTES));
    char *end = text;
    for (int i = 0; i < DOCUMENT_WORDS; i++) {
        make_word(end);
        end += strlen(end);
        *end++ = ' ';
    }
    end[-1] = '\0';
    return text;
}

static struct word **find_word(const char *text) {
    char *lower = checked(strdup(text));
    unsigned hash = 0;
    for (char *letter = lower; *letter; letter++) {
        *letter = (char)tolower((unsigned char)*letter);
        hash = hash * 31 + (unsigned char)*letter;
    }
    free(lower);
    struct word **link = &buckets[hash % BUCKETS];
    while (*link && strcasecmp((*link)->text, text) != 0)
        link = &(*link)->next;
    return link;
}

static void add_posting(struct word *word, int document) {
    if (word->document_count && word->documents[word->document_count - 1] == document)
        return;
    word->documents = checked(realloc(word->documents, (word->document_count + 1) * sizeof(int)));
    word->documents[word->document_count++] = document;
}

static void index_document(int document) {
    char *text = load_document();
    for (char *rest = text, *token; (token = strsep(&rest, " "));) {
        struct word **link = find_word(token);
        if (!*link) {
            *link = checked(calloc(1, sizeof **link));
            (*link)->text = checked(strdup(token));
        }
        add_posting(*link, document);
    }
    free(text);
}

static void remember_query(const char *text) {
    struct past_query *query = checked(malloc(sizeof *query));
    *query = (struct past_query){history, checked(strdup(text))};
    history = query;
}

static size_t answer_queries(void) {
    size_t hits = 0;
    for (int i = 0; i < QUERIES_PER_DOCUMENT; i++) {
        char text[WORD_BYTES];
        make_word(text);
        remember_query(text);
        const struct word *word = *find_word(text);
        hits += word ? word->document_count : 0;
    }
    return hits;
}

static void free_index(void) {
    for (size_t bucket = 0; bucket < BUCKETS; bucket++) {
        while (buckets[bucket]) {
            struct word *word = buckets[bucket];
            buckets[bucket] = word->next;
            free(word->text);
            free(word->documents);
            free(word);
        }
    }
}

int main(void) {
    size_t hits = 0;
    for (int document = 0; document < DOCUMENTS; document++) {
        index_document(document);
        hits += answer_queries();
    }
    printf("indexed %d documents; queries found %zu hits\n", DOCUMENTS, hits);
    free_index();
    return EXIT_SUCCESS;
}
