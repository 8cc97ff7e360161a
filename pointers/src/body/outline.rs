//! Both ends of an outline: the calls that are kept as they are when one is made, and the intrinsics that it is read from.

use attrium_ir::{AttrKind, Call, ConstantKind, InstId, TypeId, Value};

use super::Translator;
use crate::builder::KeptCall;
use crate::constraint::{Action, Allocation, Base, Origin, Word, Words};
use crate::notes::{Fill, Role};
use crate::shape::is_plain_word;
use crate::span::{Region, Span};

impl Translator<'_, '_> {
    /// Lists a call with the pointers that it passes, since its callee may be another in each program.
    pub fn keep_call(&mut self, inst: InstId, call: &Call<'_>) -> Words {
        let (module, ty) = (self.module, self.body[inst].ty);
        if let Some(ConstantKind::InlineAsm(_)) = module.pools.constant_kind(call.callee) {
            call.args.iter().for_each(|&arg| self.escape(arg));
            return self.b.unknown(ty);
        }
        let callee = self.listed_callees(inst, call).unwrap_or_else(|| self.pointer(call.callee));
        let fixed = module.pools.function_type(call.info.function_type).map_or(0, |it| it.params.len());
        let mut args = Vec::new();
        for (position, &arg) in call.args.iter().enumerate() {
            let attributes = module.pools.param_attrs(call.info.attributes, position);
            let is_followed = is_plain_word(module, self.type_of(arg))
                && (position < fixed || !attributes.has(AttrKind::ByVal));
            // A callee without a body gets a copy, whatever it promises.
            if attributes.has(AttrKind::ByVal)
                && !module.direct_callee(call.callee).is_some_and(|id| module.has_exact_definition(id))
            {
                let copied = self.word(arg);
                self.b.out.read_bytes(copied, Region::ALL);
            }
            args.push(if is_followed { self.word(arg) } else { Word::UNKNOWN });
            (!is_followed).then(|| self.escape(arg));
        }
        let forwards = self.forwards_variadic(call);
        let result = (self.program.word_count(ty) > 0).then(|| self.b.nodes(1));
        self.b.kept_calls.iter_mut().for_each(|calls| {
            calls.push(KeptCall { id: call.id, callee, args: args.clone(), forwards, result })
        });
        match result {
            Some(node) if is_plain_word(module, ty) => Words::from_elem(node.into(), 1),
            Some(node) => {
                self.b.out.escape(node.into());
                self.b.unknown(ty)
            }
            None => Words::new(),
        }
    }

    fn span(&self, numbers: &[Value]) -> Span {
        let numbers: Option<Vec<i64>> = numbers.iter().map(|&it| self.module.pools.as_signed(it)).collect();
        numbers.and_then(|numbers| numbers.try_into().ok()).map_or(Span::ANY, Span::from_parts)
    }

    /// The pointer and the region of an access.
    fn access(&mut self, args: &[Value]) -> Option<(Word, Region)> {
        let &[pointer, _, _, _, _, size, is_aligned, ..] = args else { return None };
        let [size, is_aligned] = [size, is_aligned].map(|number| self.module.pools.as_unsigned(number));
        let align = if is_aligned == Some(1) { self.program.trusted_align.min(size?) } else { 1 };
        let region = Region::bytes(self.span(&args[1..5]), size);
        Some((self.word(pointer), if align > 1 { region.with_align(align) } else { region }))
    }

    /// The result of one of the intrinsics of an outline. What it writes has no known value.
    pub fn outline_operation(&mut self, name: &[u8], args: &[Value]) -> Option<Words> {
        let mut result = Word::NOTHING;
        match (name, args) {
            (b"variable", []) => result = self.b.nodes(1).into(),
            (b"object", []) => {
                result =
                    self.b.object(Allocation { origin: Origin::Uninitialised, is_on_heap: false, align: 1 });
            }
            (b"variadic", []) => result = self.variadic(),
            (b"assign", &[variable, value]) => {
                let Base::Node(variable) = self.word(variable).base else { return None };
                let value = self.word(value);
                self.b.out.copy(variable, value);
            }
            (b"shift", &[pointer, ref offsets @ ..]) => {
                let (pointer, offsets) = (self.word(pointer), self.span(offsets));
                result = self.b.shifted(pointer, offsets);
            }
            (b"read", _) => {
                result = self.access(args).map(|(pointer, region)| self.b.read(pointer, region))?
            }
            (b"read-bytes", _) => {
                self.access(args).map(|(pointer, region)| self.b.out.read_bytes(pointer, region))?
            }
            (b"write-bytes", _) => {
                self.access(args).map(|(pointer, region)| self.b.scribble(pointer, region))?
            }
            (b"write" | b"clobber", _) => {
                let (pointer, region) = self.access(args)?;
                let value = args.get(7).map_or(Word::NOTHING, |&value| self.word(value));
                self.b.touch(pointer, region, Role::Fill(Fill::Anything));
                self.b.out.access(pointer, region, Action::Write(value));
            }
            (b"escape", &[value]) => self.escape(value),
            (b"lend", &[value]) => {
                let word = self.word(value);
                self.b.out.lend(word);
            }
            (b"subtract", &[left, right]) => {
                let words = [self.word(left), self.word(right)];
                self.b.out.subtract(words);
            }
            (b"note", []) => {}
            _ => return None,
        }
        Some(Words::from_elem(result, self.program.word_count(TypeId::PTR)))
    }
}
