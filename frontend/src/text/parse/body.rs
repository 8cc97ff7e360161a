//! A function's body: its blocks, its local names and its debug records.

use std::borrow::Cow;

use attrium_ir::{Body, DebugRecord, DebugRecordKind, MdKind, MdOperand, MdRef, TypeId, Value};
use rustc_hash::FxHashMap;

use super::Parser;
use super::cursor::{Name, Result, ensure, fault};
use super::scope::Labels;
use crate::limits::MAX_ENTITIES;

/// A local and its type. One that is only used so far is a placeholder: an argument beyond all real ones.
type Local = Option<(Value, TypeId)>;

fn placeholder_index(value: Value) -> Option<usize> {
    (value.as_arg()? as usize).checked_sub(MAX_ENTITIES)
}

#[derive(Default)]
pub struct Locals<'a> {
    named: FxHashMap<Cow<'a, [u8]>, Local>,
    numbered: Vec<Local>,
    /// Numbers from `dense_limit` up, which only a text with gaps in its numbering has.
    sparse: FxHashMap<u32, Local>,
    dense_limit: usize,
    next_number: u64,
    /// For each placeholder, where it was first used and the value that it turned out to be.
    forward: Vec<(usize, Option<Value>)>,
}

impl<'a> Locals<'a> {
    /// Forgets the last function, and prepares for one of `bytes` bytes.
    pub fn start(&mut self, bytes: usize) {
        self.named.clear();
        self.numbered.clear();
        self.sparse.clear();
        self.forward.clear();
        (self.dense_limit, self.next_number) = (bytes / 4, 0);
    }

    #[inline]
    fn slot(&mut self, name: &Name<'a>) -> &mut Local {
        match *name {
            Name::Number(number) if (number as usize) < self.dense_limit => {
                if self.numbered.len() <= number as usize {
                    self.numbered.resize(number as usize + 32, None);
                }
                &mut self.numbered[number as usize]
            }
            Name::Number(number) => self.sparse.entry(number).or_default(),
            Name::Text(ref text) => self.named.entry(text.clone()).or_default(),
        }
    }
}

impl<'a> Parser<'_, 'a> {
    #[inline]
    pub fn value(&mut self, ty: TypeId) -> Result<Value> {
        if self.peek() != b'%' {
            return self.constant(ty);
        }
        let (start, name) = (self.at, self.name(b'%')?);
        self.local(&name, ty, start)
    }

    #[inline]
    pub fn local(&mut self, name: &Name<'a>, ty: TypeId, start: usize) -> Result<Value> {
        let placeholders = self.locals.forward.len();
        match self.locals.slot(name) {
            &mut Some((value, found)) if found == ty => Ok(value),
            &mut Some((_, found)) => Err(self.mismatch(start, format_args!("'%{name}'"), found, ty)),
            slot @ None => {
                ensure(placeholders < MAX_ENTITIES, start, "the function has too many values")?;
                let placeholder = Value::arg((MAX_ENTITIES + placeholders) as u32);
                *slot = Some((placeholder, ty));
                self.locals.forward.push((start, None));
                Ok(placeholder)
            }
        }
    }

    /// Gives `value` its name, or else the next number.
    pub fn define(&mut self, name: Option<Name<'a>>, value: Value, ty: TypeId, start: usize) -> Result<()> {
        let next = self.locals.next_number;
        let name = match name {
            Some(Name::Text(text)) if !text.is_empty() => {
                self.builder.set_name(value, &text);
                Name::Text(text)
            }
            name => {
                let number = if let Some(Name::Number(number)) = name { number } else { next as u32 };
                if u64::from(number) < next {
                    return Err(fault(start, format_args!("this must be numbered %{next} or higher")));
                }
                self.locals.next_number = u64::from(number) + 1;
                Name::Number(number)
            }
        };
        let Some((earlier, used_as)) = self.locals.slot(&name).replace((value, ty)) else { return Ok(()) };
        let index = placeholder_index(earlier)
            .ok_or_else(|| fault(start, format_args!("'%{name}' is defined twice")))?;
        if used_as != ty {
            return Err(self.mismatch(self.locals.forward[index].0, format_args!("'%{name}'"), ty, used_as));
        }
        self.locals.forward[index].1 = Some(value);
        Ok(())
    }

    /// The labels of the function that was parsed last.
    pub fn labels(&self) -> Labels<'a> {
        let Locals { named, numbered, sparse, .. } = &self.locals;
        let named = named.iter().map(|(text, local)| (Name::Text(text.clone()), local));
        let numbered = (0..).zip(numbered).chain(sparse.iter().map(|(&number, local)| (number, local)));
        let all = named.chain(numbered.map(|(number, local)| (Name::Number(number), local)));
        all.filter_map(|(name, local)| Some((name, local.as_ref()?.0.as_block()?))).collect()
    }

    /// `{...}`, once the arguments are defined.
    pub fn body(&mut self) -> Result<Body> {
        self.expect(b'{')?;
        ensure(self.peek() != b'}', self.at, "a function needs at least one block")?;
        while self.peek() != b'}' && !self.at_word("uselistorder") {
            let (start, label) = (self.at, self.label()?);
            self.define(label, self.builder.current_block().into(), TypeId::LABEL, start)?;
            while !self.statement()? {}
        }
        while self.skip_use_list_order()? {}
        self.expect(b'}')?;
        let forward = &self.locals.forward;
        if let Some(&(start, _)) = forward.iter().find(|entry| entry.1.is_none()) {
            self.cursor.at = start;
            return Err(fault(start, format_args!("'%{}' is not defined", self.name(b'%')?)));
        }
        if !forward.is_empty() {
            self.builder
                .map_values(|value| placeholder_index(value).and_then(|i| forward[i].1).unwrap_or(value));
        }
        Ok(self.builder.finish())
    }

    fn label(&mut self) -> Result<Option<Name<'a>>> {
        let word = self.word();
        let name = if self.peek() == b'"' {
            self.quoted_name(0)?
        } else if word.is_empty() || self.ahead(word.len()) != b':' {
            return Ok(None);
        } else if word.iter().all(u8::is_ascii_digit) {
            Name::Number(self.u32()?)
        } else {
            self.advance(word.len());
            Name::Text(word.into())
        };
        self.expect(b':').map(|()| Some(name))
    }

    /// Reads an instruction with all that belongs to it, and says whether it ends the block.
    fn statement(&mut self) -> Result<bool> {
        while self.peek() == b'#' {
            self.debug_record()?;
        }
        let start = self.at;
        let mut name = None;
        if self.peek() == b'%' {
            name = Some(self.name(b'%')?);
            self.expect(b'=')?;
        }
        self.operands.clear();
        let inst = self.instruction()?;
        ensure(
            self.builder.body().inst_count() < MAX_ENTITIES,
            start,
            "the function has too many instructions",
        )?;
        let id = self.builder.push(inst, &self.operands);
        if self.is_probe {
            self.inst_starts.push(start);
        }
        if inst.ty == TypeId::VOID {
            ensure(name.is_none(), start, "an instruction with no result cannot have a name")?;
        } else {
            self.define(name, id.into(), inst.ty, start)?;
        }
        while self.eat(b',') {
            match self.attachment()? {
                attachment if attachment.kind == MdKind::DBG => {
                    self.builder.set_location(id, attachment.node.into())
                }
                attachment => self.builder.attach(id, attachment),
            }
        }
        Ok(inst.op.is_terminator())
    }

    fn debug_record(&mut self) -> Result<()> {
        self.advance(1);
        let kind = self.keyword(DebugRecordKind::from_keyword, "a debug record, such as 'dbg_value'")?;
        self.expect(b'(')?;
        let (mut value, mut expression, mut assignment) = (MdOperand::Ref(MdRef::NULL), MdRef::NULL, None);
        if kind != DebugRecordKind::Label {
            value = self.metadata_operand()?;
            self.expect(b',')?;
        }
        let variable = self.node()?.into();
        if kind != DebugRecordKind::Label {
            expression = self.next_node()?;
        }
        if kind == DebugRecordKind::Assign {
            let id = self.next_node()?;
            self.expect(b',')?;
            assignment = Some(Box::new((id, self.metadata_operand()?, self.next_node()?)));
        }
        let (location, before) = (self.next_node()?, self.builder.next_inst());
        self.builder.add_debug_record(DebugRecord {
            before,
            kind,
            value,
            variable,
            expression,
            location,
            assignment,
        });
        self.expect(b')')
    }

    fn next_node(&mut self) -> Result<MdRef> {
        self.expect(b',')?;
        self.node().map(MdRef::from)
    }

    /// What follows `metadata` in a call, or stands for a value in a debug record.
    pub fn metadata_operand(&mut self) -> Result<MdOperand> {
        if self.eat_word("!DIArgList") {
            let mut values = Vec::new();
            self.expect(b'(')?;
            self.list(b')', |parser| parser.typed_value().map(|(_, value)| values.push(value)))?;
            Ok(MdOperand::List(values.into()))
        } else if self.peek() == b'!' {
            self.metadata().map(MdOperand::Ref)
        } else {
            Ok(MdOperand::Value(self.typed_value()?.1))
        }
    }

    #[inline]
    pub fn typed_value(&mut self) -> Result<(TypeId, Value)> {
        let ty = self.ty()?;
        Ok((ty, self.value(ty)?))
    }
}
