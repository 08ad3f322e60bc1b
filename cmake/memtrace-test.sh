#!/bin/sh
# Runs a test of memtrace_add_test(): records it, and if it passes, checks its trace.
# usage: memtrace-test.sh MEMTRACE STEM [record=WORD | check=WORD]...
set -eu
memtrace=$1
stem=$2
shift 2

# Runs memtrace with the words that are tagged with the first.
with_words_of() {
    tag=$1
    shift
    for word; do
        shift
        case $word in "$tag"=*) set -- "$@" "${word#*=}" ;; esac
    done
    "$memtrace" "$tag" "$@"
}

mkdir -p "$(dirname "$stem")"
rm -f "$stem.xml"
with_words_of record record=--quiet "record=--output=$stem.memtrace" "$@"
echo "memtrace: checking $stem.memtrace"
with_words_of check "check=$stem.memtrace" "check=--junit=$stem.xml" "$@"
