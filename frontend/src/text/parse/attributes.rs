//! Attributes and calling conventions. Older spellings become today's, and unknown attributes are kept.

use std::sync::LazyLock;

use attrium_ir::attributes::{CaptureParts, Captures, FpClass, Location, MemoryEffects, ModRef};
use attrium_ir::{
    Align, AttrKind, AttrList, AttrListId, AttrSetId, Attribute, CallingConv, DllStorage, Linkage, Op,
    TypeId, Value, Visibility,
};
use rustc_hash::FxHashMap;

use super::Parser;
use super::constants::is_constant_word;
use super::cursor::{Result, ensure, fault, is_name_byte};
use super::instructions::is_instruction_word;
use super::types::is_type_word;
use crate::text::flag_words;
use crate::words::{ALLOC_KINDS, CALLING_CONVENTIONS, DENORMAL_MODES, RISCV_VLS_CONVENTIONS};
use crate::{placement, unknown};

static KINDS: LazyLock<FxHashMap<&[u8], AttrKind>> =
    LazyLock::new(|| AttrKind::ALL.iter().map(|&kind| (kind.keyword().as_bytes(), kind)).collect());

/// Where a run of attributes stands, which decides the words that end it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Result,
    Parameter,
    Function,
    Call,
    Group,
}

/// Whether a word has a meaning before the attributes of a result. If it were kept as one, it could gain that
/// meaning when it is printed.
fn precedes_result(word: &[u8]) -> bool {
    let Ok(name) = str::from_utf8(word) else { return false };
    matches!(
        word,
        b"cc" | b"riscv_vls_cc" | b"dso_local" | b"dso_preemptable" | [b'c', b'c', b'0'..=b'9', ..]
    ) || CALLING_CONVENTIONS.value(word).is_some()
        || Linkage::from_keyword(name).is_some()
        || Visibility::from_keyword(name).is_some()
        || DllStorage::from_keyword(name).is_some()
        || flag_words(Op::FNeg).iter().any(|flag| flag.0 == name)
}

/// The attributes of a function itself. Its alignment may be written among them, but is not one.
#[derive(Clone, Copy, Default)]
pub struct FunctionAttributes {
    pub set: AttrSetId,
    pub align: Option<Align>,
}

/// What a function attribute from before `memory(...)` allows.
fn legacy_memory(word: &[u8]) -> Option<MemoryEffects> {
    let only = |location| MemoryEffects::only(location, ModRef::all());
    Some(match word {
        b"readnone" => MemoryEffects::NONE,
        b"readonly" => MemoryEffects::everywhere(ModRef::READ),
        b"writeonly" => MemoryEffects::everywhere(ModRef::WRITE),
        b"argmemonly" => only(Location::Argument),
        b"inaccessiblememonly" => only(Location::Inaccessible),
        b"inaccessiblemem_or_argmemonly" => only(Location::Argument) | only(Location::Inaccessible),
        _ => return None,
    })
}

/// The locations that a word inside `memory(...)` names.
fn locations(word: &[u8]) -> Option<&'static [Location]> {
    if word == b"target_mem" {
        return Some(&[Location::Target0, Location::Target1]);
    }
    let is_named = |location: &&Location| !word.is_empty() && location.keyword().as_bytes() == word;
    Location::ALL.iter().find(is_named).map(std::slice::from_ref)
}

impl Parser<'_, '_> {
    /// The attributes of a parameter or result.
    #[inline]
    pub fn value_attributes(&mut self, place: Place) -> Result<AttrSetId> {
        if !matches!(self.peek(), b'a'..=b'z' | b'"') {
            return Ok(AttrSetId::EMPTY);
        }
        self.attributes.clear();
        while self.attribute(place)? {}
        Ok(self.intern_attributes())
    }

    /// The attributes of a function, call or variable: some written out, some in groups.
    pub fn function_attributes(&mut self, place: Place) -> Result<FunctionAttributes> {
        self.attributes.clear();
        let mut groups = smallvec::SmallVec::<[FunctionAttributes; 1]>::new();
        loop {
            self.written_function_attributes(place)?;
            if self.peek() != b'#' || !self.ahead(1).is_ascii_digit() {
                break;
            }
            // As in LLVM, a group that is never defined is empty.
            let number = self.numbered()?;
            groups.extend(self.scope.groups.get(&number).copied());
        }
        if self.attributes.is_empty() && groups.len() <= 1 {
            return Ok(groups.pop().unwrap_or_default());
        }
        groups.iter().for_each(|&group| self.include(group));
        Ok(self.intern_function_attributes())
    }

    /// What is inside `attributes #N = {...}`.
    pub fn attribute_group(&mut self) -> Result<FunctionAttributes> {
        self.attributes.clear();
        ensure(self.peek() != b'}', self.at, "expected an attribute")?;
        self.written_function_attributes(Place::Group)?;
        Ok(self.intern_function_attributes())
    }

    fn include(&mut self, group: FunctionAttributes) {
        self.attributes.extend_from_slice(self.pools.attr_set(group.set).as_slice());
        self.attributes.extend(group.align.map(|align| Attribute::Int(AttrKind::Alignment, align.bytes())));
    }

    fn written_function_attributes(&mut self, place: Place) -> Result<()> {
        let mut memory = MemoryEffects::ALL;
        while matches!(self.peek(), b'a'..=b'z' | b'"') {
            if let Some(allowed) = self.eat_known(legacy_memory) {
                memory = memory & allowed;
            } else if !self.attribute(place)? {
                break;
            }
        }
        if memory != MemoryEffects::ALL {
            self.attributes.push(Attribute::Int(AttrKind::Memory, memory.to_int()));
        }
        Ok(())
    }

    fn intern_function_attributes(&mut self) -> FunctionAttributes {
        let mut align = None;
        self.attributes.retain(|attribute| {
            let Attribute::Int(AttrKind::Alignment, bytes) = *attribute else { return true };
            align = Align::from_bytes(bytes);
            false
        });
        FunctionAttributes { set: self.intern_attributes(), align }
    }

    fn intern_attributes(&mut self) -> AttrSetId {
        if self.attributes.is_empty() {
            return AttrSetId::EMPTY;
        }
        if let Some(&set) = self.caches.sets.get(&self.attributes) {
            return set;
        }
        let set = self.pools.intern_attr_set(self.attributes.clone());
        self.caches.sets.insert(self.attributes.clone(), set);
        set
    }

    pub fn intern_attribute_list(&mut self, list: AttrList) -> AttrListId {
        *self.caches.lists.entry(list).or_insert_with_key(|list| self.pools.intern_attr_list(list.clone()))
    }

    /// Reads one attribute, if one comes next.
    fn attribute(&mut self, place: Place) -> Result<bool> {
        let attribute = match self.peek() {
            b'n' if self.eat_word("noundef") => Attribute::Flag(AttrKind::NoUndef),
            b'a'..=b'z' => {
                let word = self.word();
                if self.ahead(word.len()) == b':' || place == Place::Result && is_type_word(word) {
                    return Ok(false);
                } else if let Some(&kind) = KINDS.get(word).filter(|&&kind| !self.has_newer_payload(kind)) {
                    self.check_place(kind, place)?;
                    self.advance(word.len());
                    if matches!(
                        kind,
                        AttrKind::DenormalFPEnv | AttrKind::Flatten | AttrKind::NoIpa | AttrKind::NoOutline
                    ) {
                        self.needs_llvm_23();
                    }
                    self.payload(kind)?
                } else if self.eat_word("nocapture") {
                    Attribute::Int(AttrKind::Captures, Captures::NONE.to_int())
                } else if self.is_unknown_attribute(word, place) {
                    self.unknown_attribute(word, place)?
                } else {
                    return Ok(false);
                }
            }
            b'"' => {
                let before = self.cursor;
                let key = self.symbol()?;
                if self.peek() == b':' {
                    self.cursor = before;
                    return Ok(false);
                }
                let value = if self.eat(b'=') { self.symbol()? } else { Default::default() };
                match unknown::from_string(self.pools.bytes(key), self.pools.bytes(value)) {
                    Some(text) => Attribute::Unknown(self.pools.intern_symbol(text)),
                    None => Attribute::String(key, value),
                }
            }
            _ => return Ok(false),
        };
        self.attributes.push(attribute);
        Ok(true)
    }

    /// The verifier cannot do this for all: it never sees an unused group, or what stood on an intrinsic.
    fn check_place(&self, kind: AttrKind, place: Place) -> Result<()> {
        let place = match place {
            Place::Function | Place::Group | Place::Call if kind == AttrKind::Alignment => return Ok(()),
            Place::Function | Place::Group | Place::Call => placement::Place::Function,
            // That depends on the release, which only the verifier knows.
            Place::Result if kind == AttrKind::ElementType => return Ok(()),
            Place::Result => placement::Place::Return,
            Place::Parameter => placement::Place::Argument,
        };
        if placement::may_stand(kind, place) {
            return Ok(());
        }
        Err(fault(self.at, format_args!("'{}' does not apply to {}", kind.keyword(), place.description())))
    }

    fn unknown_attribute(&mut self, word: &[u8], place: Place) -> Result<Attribute> {
        let start = self.at;
        self.advance(word.len());
        if self.peek() == b'(' {
            let (payload, type_depth) = (self.cursor, self.type_depth);
            self.skip_parentheses()?;
            // A named type must stay in the module, and follow it when it is renamed.
            if self.source[start..self.previous_end].contains(&b'%') || unknown::code_of(word).is_some() {
                let after = std::mem::replace(&mut self.cursor, payload);
                self.advance(1);
                let ty = self.ty().ok().filter(|_| self.peek() == b')');
                (self.cursor, self.type_depth) = (after, type_depth);
                if let Some(ty) = ty {
                    return Ok(Attribute::UnknownTyped(self.pools.intern_symbol(word), ty));
                }
            }
        } else if place == Place::Group && self.eat(b'=') {
            self.unsigned(u64::MAX)?;
        }
        Ok(Attribute::Unknown(self.pools.intern_symbol(&self.source[start..self.previous_end])))
    }

    /// Whether the attribute that comes next has a payload, or a memory location, that LLVM 23 lacks.
    fn has_newer_payload(&self, kind: AttrKind) -> bool {
        if kind != AttrKind::Memory {
            return kind.is_flag()
                && kind != AttrKind::DeadOnReturn
                && self.ahead(kind.keyword().len()) == b'(';
        }
        let payload = self.run("memory(".len(), |byte| is_name_byte(byte) || b" :,".contains(&byte));
        let mut entries = payload
            .split(|&byte| byte == b',')
            .filter_map(|entry| str::from_utf8(entry).ok()?.split_once(':'));
        entries.any(|(word, _)| locations(word.trim().as_bytes()).is_none())
    }

    /// Whether a word that names no known attribute can mean nothing else here.
    fn is_unknown_attribute(&self, word: &[u8], place: Place) -> bool {
        let starts_line = || self.source[self.previous_end..self.at].contains(&b'\n');
        let followed_by = |bytes: &[u8]| {
            let mut next = self.cursor;
            next.skip_token();
            bytes.contains(&next.peek())
        };
        match place {
            Place::Group => true,
            // Before the function's name it is a misspelt type.
            Place::Result => word != b"addrspace" && !precedes_result(word) && !followed_by(b"@"),
            Place::Parameter => !is_constant_word(word) && !is_type_word(word),
            Place::Call => !starts_line() && word != b"to" && !is_instruction_word(word),
            Place::Function => {
                let clauses = [
                    "section",
                    "partition",
                    "comdat",
                    "prefalign",
                    "gc",
                    "prefix",
                    "prologue",
                    "personality",
                ];
                !starts_line()
                    && !word.starts_with(b"uselistorder")
                    && !clauses.iter().any(|c| c.as_bytes() == word)
            }
        }
    }

    fn payload(&mut self, kind: AttrKind) -> Result<Attribute> {
        let parenthesized = (!kind.is_flag() || kind == AttrKind::DeadOnReturn) && self.eat(b'(');
        let attribute = match kind {
            AttrKind::DeadOnReturn if parenthesized => {
                self.needs_llvm_23();
                let (start, bytes) = (self.at, self.unsigned(u64::MAX - 1)?);
                ensure(bytes != 0, start, "the number of dead bytes cannot be zero")?;
                Attribute::Int(kind, bytes)
            }
            _ if kind.is_flag() => return Ok(Attribute::Flag(kind)),
            AttrKind::Alignment | AttrKind::StackAlignment => {
                if !parenthesized {
                    self.eat(b'=');
                }
                let (start, align) = (self.at, self.alignment()?);
                ensure(
                    kind == AttrKind::Alignment || align < Align::MAX,
                    start,
                    "this alignment is too large",
                )?;
                Attribute::Int(kind, align.bytes())
            }
            AttrKind::UWTable => {
                let sync =
                    parenthesized && !self.eat_word("async") && self.expect_word("sync").map(|()| true)?;
                Attribute::Int(kind, if sync { 1 } else { 2 })
            }
            _ if !parenthesized => return Err(self.expected(format_args!("'(' after '{}'", kind.keyword()))),
            _ if kind.takes_type() => Attribute::Type(kind, self.ty()?),
            AttrKind::Range => self.range()?,
            AttrKind::Initializes => self.initializes()?,
            _ => Attribute::Int(kind, self.packed_payload(kind)?),
        };
        if parenthesized {
            self.expect(b')')?;
        }
        Ok(attribute)
    }

    fn packed_payload(&mut self, kind: AttrKind) -> Result<u64> {
        let start = self.at;
        Ok(match kind {
            AttrKind::Memory => self.memory()?.to_int(),
            AttrKind::Captures => self.captures()?.to_int(),
            AttrKind::DenormalFPEnv => self.denormal_environment()?,
            AttrKind::AllocSize | AttrKind::VScaleRange => {
                let first = self.u32()?;
                let absent = if kind == AttrKind::AllocSize { u32::MAX } else { first };
                let second = if self.eat(b',') { self.u32()? } else { absent };
                ensure(
                    kind != AttrKind::AllocSize || first != second,
                    start,
                    "the two arguments must differ",
                )?;
                u64::from(first) << 32 | u64::from(second)
            }
            AttrKind::AllocKind => self.string()?.split(|&byte| byte == b',').try_fold(0, |bits, word| {
                let bit = ALLOC_KINDS.iter().position(|known| known.as_bytes() == word);
                bit.map(|bit| bits | 1 << bit).ok_or_else(|| fault(start, "unknown kind of allocation"))
            })?,
            AttrKind::NoFPClass => {
                let mut bits = 0;
                while self.peek() != b')' {
                    bits |= match self.peek() {
                        b'0'..=b'9' => self.unsigned(FpClass::all().bits().into())?,
                        _ => self
                            .keyword(FpClass::from_keyword, "a class of numbers, such as 'nan'")?
                            .bits()
                            .into(),
                    };
                }
                ensure(bits != 0, start, "'nofpclass' needs at least one class")?;
                bits
            }
            _ => {
                let bytes = self.unsigned(u64::MAX)?;
                ensure(bytes != 0, start, "the number of dereferenceable bytes cannot be zero")?;
                bytes
            }
        })
    }

    fn memory(&mut self) -> Result<MemoryEffects> {
        let (mut effects, mut located) = (MemoryEffects::NONE, false);
        loop {
            let (start, word) = (self.at, self.word());
            let named = locations(word);
            if let Some(named) = named {
                if named.len() > 1 {
                    self.needs_llvm_23();
                }
                self.advance(word.len());
                self.expect(b':')?;
            }
            let access =
                |word: &str| (0..4).map(ModRef::from_bits_truncate).find(|access| access.keyword() == word);
            let access =
                self.keyword(access, "a memory location, or 'none', 'read', 'write' or 'readwrite'")?;
            ensure(named.is_some() || !located, start, "the default access must come first")?;
            located = named.is_some();
            effects =
                named.unwrap_or(Location::ALL).iter().fold(effects, |all, &each| all.with(each, access));
            if !self.eat(b',') {
                return Ok(effects);
            }
        }
    }

    /// `MODES`, `float: MODES` or both, each with one mode or with `OUTPUT|INPUT`.
    fn denormal_environment(&mut self) -> Result<u64> {
        let modes = |parser: &mut Self| {
            let mode = |word: &str| DENORMAL_MODES.iter().position(|&mode| mode == word);
            let what = "a mode, such as 'ieee'";
            let output = parser.keyword(mode, what)?;
            let input = if parser.eat(b'|') { parser.keyword(mode, what)? } else { output };
            Ok((input << 2 | output) as u64)
        };
        let mut default = 0;
        if self.word() != b"float" {
            default = modes(self)?;
            if !self.eat(b',') {
                return Ok(default << 4 | default);
            }
        }
        if !self.eat_label("float") {
            return Err(self.expected("'float:'"));
        }
        modes(self).map(|float: u64| float << 4 | default)
    }

    fn captures(&mut self) -> Result<Captures> {
        let (mut other, mut ret, mut is_first) = (CaptureParts::empty(), None, true);
        loop {
            if ret.is_none() && self.word() == b"ret" {
                self.skip_token();
                self.expect(b':')?;
                (ret, is_first) = (Some(CaptureParts::empty()), true);
            }
            let parts = |word: &str| match word {
                "none" => Some(CaptureParts::empty()),
                "address_is_null" => Some(CaptureParts::ADDRESS_IS_NULL),
                "address" => Some(CaptureParts::ADDRESS),
                "read_provenance" => Some(CaptureParts::READ_PROVENANCE),
                "provenance" => Some(CaptureParts::PROVENANCE),
                _ => None,
            };
            let (start, new) = (self.at, self.keyword(parts, "what is captured, such as 'address'")?);
            let all = ret.as_mut().unwrap_or(&mut other);
            ensure(is_first || !(new.is_empty() || all.is_empty()), start, "'none' must stand alone")?;
            (*all, is_first) = (*all | new, false);
            if !self.eat(b',') {
                return Ok(Captures { other, ret: ret.unwrap_or(other) });
            }
        }
    }

    fn range(&mut self) -> Result<Attribute> {
        let (start, ty) = (self.at, self.ty()?);
        let lower = self.bound(ty)?;
        self.expect(b',')?;
        let upper = self.bound(ty)?;
        let valid = lower != upper || lower == self.pools.zero(ty);
        ensure(valid, start, "the bounds of a range can be equal only if they are zero")?;
        Ok(Attribute::Range(lower, upper))
    }

    /// Unlike a constant, a bound of a range is not cut to the width of its type.
    fn bound(&mut self, ty: TypeId) -> Result<Value> {
        let (mut ahead, bits) = (self.cursor, self.pools.int_bits(ty).unwrap_or(64).min(64));
        let fits = ahead
            .signed()
            .ok()
            .is_none_or(|number| (-1 << (bits - 1)..1i128 << bits).contains(&number.into()));
        ensure(fits, self.at, "this bound does not fit its type")?;
        self.integer(ty)
    }

    fn initializes(&mut self) -> Result<Attribute> {
        let mut spans: Vec<(i64, i64)> = Vec::new();
        while spans.is_empty() || self.eat(b',') {
            let (start, (lower, upper)) = (self.at, self.bounds()?);
            let ordered = lower < upper && spans.last().is_none_or(|last| last.1 < lower);
            ensure(ordered, start, "the spans must be in order, apart and not empty")?;
            spans.push((lower, upper));
        }
        Ok(Attribute::Initializes(spans.into()))
    }

    /// `(lower, upper)`
    pub fn bounds(&mut self) -> Result<(i64, i64)> {
        self.expect(b'(')?;
        let lower = self.signed()?;
        self.expect(b',')?;
        let upper = self.signed()?;
        self.expect(b')').map(|()| (lower, upper))
    }

    /// An optional calling convention.
    pub fn calling_convention(&mut self) -> Result<CallingConv> {
        const LARGEST: u64 = 1023;
        let number = match self.word() {
            b"void" | b"ptr" | b"i32" | b"i64" | b"noundef" | b"" => 0,
            b"cc" => {
                self.skip_token();
                self.unsigned(LARGEST)?
            }
            [b'c', b'c', b'0'..=b'9', ..] => self.digits(2, LARGEST)?,
            b"riscv_vls_cc" => {
                self.skip_token();
                let (start, mut bits) = (self.at, 128);
                if self.eat(b'(') {
                    bits = self.u32()?;
                    self.expect(b')')?;
                }
                let found = RISCV_VLS_CONVENTIONS.zip(5..).find(|&(_, log2)| bits == 1 << log2);
                found.ok_or_else(|| fault(start, "no calling convention has this vector length"))?.0.into()
            }
            _ => self.eat_known(|word| CALLING_CONVENTIONS.value(word)).unwrap_or(0).into(),
        };
        Ok(CallingConv(number as u16))
    }
}
