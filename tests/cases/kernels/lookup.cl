// Looks 64-bit keys up in a hash table with linear probing. Key 0 marks an empty slot.

typedef struct {
  ulong key;
  int value;
} Slot;

static uint hash(ulong key) {
  key = (key ^ key >> 31) * 0x9e3779b97f4a7c15;
  return key >> 32;
}

__attribute__((intel_reqd_sub_group_size(16)))
kernel void lookup(global int *found, global const ulong *keys, global const Slot *table, uint slots) {
  size_t i = get_global_id(0);
  ulong key = keys[i];
  int value = -1;
  for (uint at = hash(key) % slots; table[at].key; at = at + 1 == slots ? 0 : at + 1)
    if (table[at].key == key) {
      value = table[at].value;
      break;
    }
  found[i] = value;
}
