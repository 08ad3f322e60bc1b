// Scripts with which shells complete commands, flags and values, made from the same tables as
// --help.
#pragma once

void completions_print_bash(void);
void completions_print_zsh(void);
void completions_print_fish(void);
