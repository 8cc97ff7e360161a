#pragma once

#include "base/buffer.h"

void mixer_prepare(struct buffer *buffer);
void mixer_mix(struct buffer *buffer, float (*effect)(float));
