// Mixes a private block of words with rotations, wide products and counts of bits, chosen by a switch.
kernel void k(global uint *out, global const uint *in) {
  uint block[8], state = 0x9e3779b9;
  for (int i = 0; i < 8; i++) block[i] = in[get_global_id(0) * 8 + i];
  for (int round = 0; round < 16; round++) {
    uint word = block[state % 8];
    switch (state >> 29) {
      case 0: case 5: state = rotate(state, word) + 1; break;
      case 1: state += mul_hi(state, word); break;
      case 2: state ^= popcount(word) << 27; break;
      case 3: state = add_sat(state, word) - clz(state); break;
      case 6: continue;
      default: state = (ulong)state * word % 4294967291u;
    }
    block[round % 8] ^= state;
    state = state * 2654435761u + round;
  }
  out[get_global_id(0)] = state;
}
