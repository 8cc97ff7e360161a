//! The intrinsics whose attributes say too little, or too much, of what they do with pointers.

use attrium_ir::{AttrKind, Call, CallingConv, InstId, TypeId};

use super::body::{Fill, Role, Translator};
use super::constraint::{Action, Base, Word, Words};
use super::span::{Region, Span};

/// The longest copy that keeps its words apart.
const MAX_COPIED_WORDS: u64 = 64;

impl Translator<'_> {
    /// The result of the intrinsic `llvm.{name}`, or `None` if its attributes describe it.
    pub fn intrinsic(&mut self, name: &[u8], inst: InstId, call: &Call<'_>, ty: TypeId) -> Option<Words> {
        let pools = &self.module.pools;
        let mut parts = name.split(|&byte| byte == b'.');
        let name = (parts.next()?, parts.next().unwrap_or_default());
        let passes_through = call.args.first().is_some_and(|&first| self.type_of(first) == ty);
        let align = |position| {
            let attributes = pools.attr_set(pools.attr_list(call.info.attributes).param(position));
            attributes.int(AttrKind::Alignment).unwrap_or(1)
        };
        let is_plain = |volatile| {
            (pools.as_unsigned(volatile) == Some(0) || self.program.traces_data)
                && self.type_of(volatile) == TypeId::I1
        };
        match (name, call.args) {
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
            ((b"ptrmask", _), &[pointer, _]) if passes_through => {
                return Some(self.words(pointer).iter().map(|word| word.shifted(Span::ANY)).collect());
            }
            ((b"memcpy" | b"memmove", _), &[to, from, length, volatile]) if is_plain(volatile) => {
                let (to, from) = (self.pointer(to), self.pointer(from));
                self.touch(to, Region::bytes(Span::ZERO, pools.as_unsigned(length)), Role::Overwrite(inst));
                self.copy_memory(to, from, pools.as_unsigned(length), [align(0), align(1)]);
            }
            ((b"memset", _), &[to, byte, length, volatile])
                if is_plain(volatile) && self.type_of(byte) == TypeId::I8 =>
            {
                let (to, length) = (self.pointer(to), pools.as_unsigned(length));
                let region = Region::bytes(Span::ZERO, length);
                self.touch(to, region, Role::Overwrite(inst));
                match pools.as_unsigned(byte) {
                    Some(0) => self.touch(to, region, Role::Fill(Fill::Zeros)),
                    _ => {
                        self.escape(byte);
                        self.scribble(to, region);
                    }
                }
            }
            ((b"va_start", _), &[list]) => {
                let list = self.pointer(list);
                self.start_variadic(list);
            }
            ((b"va_copy", _), &[to, from]) => {
                let (to, from) = (self.pointer(to), self.pointer(from));
                self.copy_memory(to, from, self.list_layout().map(|layout| layout.1), [1, 1]);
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
        Some(self.unknown(ty))
    }

    /// Copies `length` bytes between addresses that are multiples of `align`.
    pub fn copy_memory(&mut self, to: Word, from: Word, length: Option<u64>, align: [u64; 2]) {
        let (size, align) =
            (self.program.word_size, align.map(|align| align.min(self.program.trusted_align)));
        let fill = if length.is_some() { Fill::CopyOf(from) } else { Fill::Anything };
        self.touch(to, Region::bytes(Span::ZERO, length), Role::Fill(fill));
        let mut copy_words = |starts| {
            let [written, read] = align.map(|align| Region::bytes(starts, Some(size)).with_align(align));
            let word = self.read(from, read);
            self.out.access(to, written, Action::Write(word));
        };
        match length {
            Some(length) if length / size <= MAX_COPIED_WORDS => {
                (0..length / size).for_each(|index| copy_words(Span::at((index * size) as i64)));
                if length % size != 0 {
                    let tail = Region::bytes(Span::at((length - length % size) as i64), Some(length % size));
                    self.out.access(from, tail, Action::ReadBytes);
                    self.out.access(to, tail, Action::WriteBytes);
                }
            }
            _ => {
                let last = length.and_then(|length| ((length - 1) / size).try_into().ok());
                copy_words(Span::multiples(size, 0..=last.unwrap_or(i64::MAX)));
            }
        }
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
        let size = self.program.word_size;
        let area =
            Word::from(Base::Object(self.interface.object_of_param(self.body, self.body.arg_types().len())));
        let anywhere = Region::bytes(Span::ANY, Some(size)).with_align(size);
        self.out.access(area, anywhere, Action::Write(self.interface.variadic().into()));
        self.touch(area, Region::ALL, Role::Fill(Fill::Anything));
        let layout = self.list_layout();
        self.touch(
            list,
            Region::bytes(Span::ZERO, layout.as_ref().map(|layout| layout.1)),
            Role::Fill(Fill::Anything),
        );
        let words =
            layout.map_or(0..=i64::MAX, |(at, _)| (at.start / size) as i64..=(at.end / size) as i64 - 1);
        let pointers = Region::bytes(Span::multiples(size, words), Some(size));
        self.out.access(list, pointers, Action::Write(area.shifted(Span::ANY)));
    }
}
