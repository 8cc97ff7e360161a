//! The intrinsics whose attributes say too little, or too much, of what they do with pointers.

use attrium_ir::{AttrKind, Call, CallingConv, InstId, TypeId};

use super::Translator;
use crate::constraint::{Action, Allocation, Origin, Word, Words};
use crate::notes::{Fill, Role};
use crate::span::{Region, Span};

impl Translator<'_, '_> {
    /// The result of the intrinsic `llvm.{name}`, or `None` if its attributes describe it.
    pub fn intrinsic(&mut self, name: &[u8], inst: InstId, call: &Call<'_>, ty: TypeId) -> Option<Words> {
        let (pools, at) = (&self.module.pools, self.at(inst));
        let mut parts = name.split(|&byte| byte == b'.');
        let name = (parts.next()?, parts.next().unwrap_or_default());
        let passes_through = call.args.first().is_some_and(|&first| self.type_of(first) == ty);
        let align = |position| {
            let attributes = pools.param_attrs(call.info.attributes, position);
            attributes.int(AttrKind::Alignment).unwrap_or(1)
        };
        let is_plain = |volatile| {
            (pools.as_unsigned(volatile) == Some(0) || self.program.traces_data)
                && self.type_of(volatile) == TypeId::I1
        };
        match (name, call.args) {
            // Data is followed through an outline as through unknown code.
            ((b"attrium", operation), args) if self.is_outline && !self.program.traces_data => {
                return self.outline_operation(operation, args).filter(|_| ty == TypeId::PTR);
            }
            ((b"assume" | b"lifetime" | b"dbg" | b"prefetch" | b"objectsize", _), _)
            | ((b"var", b"annotation") | (b"invariant", b"start" | b"end") | (b"is", b"constant"), _)
            | ((b"type", b"test") | (b"public", b"type"), _) => {}
            (
                (b"ptr", b"annotation")
                | (b"launder" | b"strip", b"invariant")
                | (b"threadlocal", b"address")
                | (b"ssa", b"copy")
                | (b"expect" | b"annotation", _),
                &[first, ..],
            ) if passes_through => return Some(self.words(first)),
            ((b"ptrmask", _), &[pointer, mask]) if passes_through => {
                let shift = self.mask_shift(mask).unwrap_or(Span::ANY);
                return Some(self.words(pointer).iter().map(|&word| self.b.shifted(word, shift)).collect());
            }
            ((b"memcpy" | b"memmove", _), &[to, from, length, volatile]) if is_plain(volatile) => {
                let (to, from) = (self.pointer(to), self.pointer(from));
                self.b.touch(to, Region::bytes(Span::ZERO, pools.as_unsigned(length)), Role::Overwrite(at));
                self.b.copy_memory(to, from, pools.as_unsigned(length), [align(0), align(1)]);
            }
            ((b"memset", _), &[to, byte, length, volatile])
                if is_plain(volatile) && self.type_of(byte) == TypeId::I8 =>
            {
                let (to, length) = (self.pointer(to), pools.as_unsigned(length));
                let region = Region::bytes(Span::ZERO, length);
                self.b.touch(to, region, Role::Overwrite(at));
                match pools.as_unsigned(byte) {
                    Some(0) => self.b.touch(to, region, Role::Fill(Fill::Zeros)),
                    _ => {
                        self.escape(byte);
                        self.b.scribble(to, region);
                    }
                }
            }
            ((b"va_start", _), &[list]) => {
                let list = self.pointer(list);
                self.start_variadic(list);
            }
            ((b"va_copy", _), &[to, from]) => {
                let (to, from) = (self.pointer(to), self.pointer(from));
                let length = self.list_layout().map(|layout| layout.1);
                self.b.copy_memory(to, from, length, [1, 1]);
            }
            ((b"va_end", _), _) => {}
            // The first three are volatile here. A coroutine's promise is `captures(none)`, yet others reach it.
            (
                (b"memcpy" | b"memmove" | b"memset" | b"coro" | b"eh" | b"seh", _) | (b"experimental", b"gc"),
                args,
            ) => {
                args.iter().chain(call.bundle_operands).for_each(|&arg| self.escape(arg));
            }
            _ => return None,
        }
        Some(self.b.unknown(ty))
    }

    /// All the variadic arguments of this function.
    pub fn variadic(&self) -> Word {
        self.program.interface(self.function).map_or(Word::UNKNOWN, |interface| interface.variadic().into())
    }

    /// For the ABIs whose `va_list` also holds counters: the offsets of its pointers, and its size.
    fn list_layout(&self) -> Option<(std::ops::Range<u64>, u64)> {
        let triple = String::from_utf8_lossy(self.module.pools.bytes(self.module.triple));
        let convention = self.module[self.function].function()?.calling_conv;
        if convention != CallingConv::C || self.program.word_size != 8 || !triple.contains("-linux") {
            return None;
        }
        match triple.split('-').next()? {
            "x86_64" => Some((8..24, 24)),
            "aarch64" => Some((0..24, 32)),
            _ => None,
        }
    }

    /// All variadic arguments lie anywhere in one object, which the list points into.
    fn start_variadic(&mut self, list: Word) {
        let (size, variadic) = (self.program.word_size, self.variadic());
        let area = self.b.object(Allocation { origin: Origin::Uninitialised, is_on_heap: false, align: 1 });
        let anywhere = Region::bytes(Span::ANY, Some(size)).with_align(size);
        self.b.out.access(area, anywhere, Action::Write(variadic));
        self.b.touch(area, Region::ALL, Role::Fill(Fill::Anything));
        let layout = self.list_layout();
        self.b.touch(
            list,
            Region::bytes(Span::ZERO, layout.as_ref().map(|layout| layout.1)),
            Role::Fill(Fill::Anything),
        );
        let words =
            layout.map_or(0..=i64::MAX, |(at, _)| (at.start / size) as i64..=(at.end / size) as i64 - 1);
        let pointers = Region::bytes(Span::multiples(size, words), Some(size));
        self.b.out.access(list, pointers, Action::Write(area.shifted(Span::ANY)));
    }
}
