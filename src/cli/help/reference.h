// The reference of all commands, made from the same tables as --help.
#pragma once

void reference_print_man(void);
void reference_print_markdown(void);
