// The mapping between notes and the file's columns.
#include "support/testing.h"
#include "trace/model/note_cells.h"

static const struct note_cells FULL = {
    .heap = {3}, .module = {4}, .address = 50, .size = 60, .value = 70, .text = "text"};

static struct note note_of(unsigned kind, struct note_cells cells) {
    struct note note = {.kind = (enum note_kind)kind};
    note_from_cells(&note, cells);
    return note;
}

TEST(a_kind_of_a_later_release_keeps_every_column) {
    struct note note = note_of(NOTE_KINDS_PER_GROUP - 1, FULL);
    struct note copy = note_copy(&note);
    struct note_cells cells = note_to_cells(&copy);
    EXPECT(id_equal(cells.heap, FULL.heap) && id_equal(cells.module, FULL.module));
    EXPECT_EQUAL(cells.address, FULL.address);
    EXPECT_EQUAL(cells.size, FULL.size);
    EXPECT_EQUAL(cells.value, FULL.value);
    EXPECT_TEXT(cells.text, FULL.text);
    EXPECT(cells.text != FULL.text);
    note_free_copy(&copy);
}

TEST(a_gap_is_a_pause_when_it_has_a_text) {
    struct note pause = note_of(NOTE_GAP, FULL);
    struct note loss = note_of(NOTE_GAP, (struct note_cells){.text = ""});
    EXPECT(pause.gap.is_pause && !loss.gap.is_pause);
    EXPECT_TEXT(note_to_cells(&pause).text, "paused");
    EXPECT(!note_to_cells(&loss).text);
}

TEST(an_unknown_mapping_or_residence_counts_as_anonymous) {
    EXPECT_EQUAL(note_of(NOTE_MAP, FULL).map.mapping, MAPPING_ANONYMOUS);
    EXPECT_EQUAL(note_of(NOTE_RESIDENT, FULL).resident.residence, RESIDENT_IN_ANONYMOUS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_kind_of_a_later_release_keeps_every_column),
        cmocka_unit_test(a_gap_is_a_pause_when_it_has_a_text),
        cmocka_unit_test(an_unknown_mapping_or_residence_counts_as_anonymous),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
