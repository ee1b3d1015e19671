/* Follows every path through the automaton at once, so that no character is read twice. */
#include "base/regex_program.h"

enum { REPLACEMENT_RUNE = 0xFFFD };

/* A set of instructions that is emptied without a sweep: `places` is believed only where `members`
 * confirms it. */
typedef struct state_set {
  uint32_t *members, *places, count;
} state_set;

static bool holds(const state_set *set, uint32_t state) {
  return set->places[state] < set->count && set->members[set->places[state]] == state;
}

static void add(state_set *set, uint32_t state) {
  if (!holds(set, state)) {
    set->places[state] = set->count;
    set->members[set->count++] = state;
  }
}

tn_rune tn_read_rune(const char **at, const char *end) {
  static const tn_rune least[] = {0, 0x80, 0x800, 0x10000};
  if (*at == end) {
    return TN_NO_RUNE;
  }
  tn_rune rune = (unsigned char)*(*at)++;
  if (rune < 0x80) {
    return rune;
  }
  int more = (rune >= 0xC0) + (rune >= 0xE0) + (rune >= 0xF0);
  if (!more || rune >= 0xF8 || end - *at < more) {
    return TN_BAD_RUNE;
  }
  rune &= 0x3F >> more;
  for (int i = 0; i < more; i++) {
    if (((*at)[i] & 0xC0) != 0x80) {
      return TN_BAD_RUNE;
    }
    rune = rune << 6 | ((*at)[i] & 0x3F);
  }
  if (rune < least[more] || rune > TN_LAST_RUNE) {
    return TN_BAD_RUNE;
  }
  *at += more;
  return rune;
}

static int32_t kinds_of_place(tn_rune before, tn_rune after) {
  return (before == TN_NO_RUNE ? TN_AT_TEXT_START | TN_AT_LINE_START : 0) |
         (after == TN_NO_RUNE ? TN_AT_TEXT_END | TN_AT_LINE_END : 0) |
         (before == '\n' ? TN_AT_LINE_START : 0) | (after == '\n' ? TN_AT_LINE_END : 0) |
         (tn_is_word_rune(before) != tn_is_word_rune(after) ? TN_AT_WORD_EDGE : TN_AT_NO_WORD_EDGE);
}

static bool takes(const tn_regex *regex, tn_regex_instruction set, tn_rune rune) {
  for (int32_t i = set.a; i < set.a + set.b && regex->ranges.items[i].low <= rune; i++) {
    if (rune <= regex->ranges.items[i].high) {
      return true;
    }
  }
  return false;
}

/* Completes `now` by the moves that take no character, and gives in `next` where `rune` leads. */
static void advance(const tn_regex *regex, state_set *now, int32_t kinds, tn_rune rune,
                    state_set *next) {
  next->count = 0;
  for (uint32_t i = 0; i < now->count; i++) {
    uint32_t state = now->members[i];
    if (state == regex->code.count) {
      continue;
    }
    tn_regex_instruction instruction = regex->code.items[state];
    if (instruction.opcode == TN_REGEX_FORK) {
      add(now, state + (uint32_t)instruction.a);
      add(now, state + (uint32_t)instruction.b);
    } else if (instruction.opcode == TN_REGEX_ASSERT && (instruction.a & kinds)) {
      add(now, state + 1);
    } else if (instruction.opcode == TN_REGEX_SET && takes(regex, instruction, rune)) {
      add(next, state + 1);
    }
  }
}

size_t tn_regex_scratch_size(const tn_regex *regex) {
  return 4 * (regex->code.count + 1) * sizeof(uint32_t);
}

bool tn_regex_matches(const tn_regex *regex, tn_string text, bool whole, void *scratch) {
  uint32_t *words = scratch, matched = (uint32_t)regex->code.count;
  size_t size = regex->code.count + 1;
  state_set now = {words, words + size}, next = {words + 2 * size, words + 3 * size};
  const char *at = text.data, *end = text.size ? at + text.size : at;
  add(&now, 0);
  for (tn_rune before = TN_NO_RUNE; now.count;) {
    tn_rune rune = tn_read_rune(&at, end);
    rune = rune == TN_BAD_RUNE ? REPLACEMENT_RUNE : rune;
    advance(regex, &now, kinds_of_place(before, rune), rune, &next);
    if (rune == TN_NO_RUNE || (!whole && holds(&now, matched))) {
      return holds(&now, matched);
    }
    state_set spent = now;
    now = next;
    next = spent;
    before = rune;
    if (!whole) {
      add(&now, 0);
    }
  }
  return false;
}
