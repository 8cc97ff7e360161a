//! Types. A typed pointer such as `i8*` is read as `ptr`.

use attrium_ir::{Align, FloatKind, FunctionType, StructBody, Type, TypeId, target_types};
use smallvec::SmallVec;

use super::Parser;
use super::cursor::{Fault, Name, Result, ensure, excerpt, fault, is_name_byte};
use crate::limits::{MAX_ADDRESS_SPACE, MAX_INT_BITS, MAX_TYPE_DEPTH};

pub type Types = SmallVec<[TypeId; 12]>;

/// Whether a type can start with this word.
pub fn is_type_word(word: &[u8]) -> bool {
    match word {
        [b'i' | b'b', digits @ ..] if digits.first().is_some_and(u8::is_ascii_digit) => {
            digits.iter().all(u8::is_ascii_digit)
        }
        b"ptr" | b"void" | b"label" | b"metadata" | b"token" | b"target" | b"x86_amx" | b"x86_mmx" => true,
        _ => str::from_utf8(word).ok().and_then(FloatKind::from_keyword).is_some(),
    }
}

impl Parser<'_, '_> {
    /// Any type but `void`.
    #[inline]
    pub fn ty(&mut self) -> Result<TypeId> {
        let start = self.at;
        let ty = self.result_type()?;
        ensure(ty != TypeId::VOID, start, "only a function's result can be 'void'")?;
        Ok(ty)
    }

    /// Any type.
    #[inline]
    pub fn result_type(&mut self) -> Result<TypeId> {
        let (ty, len) = match *self.rest() {
            [b'p', b't', b'r', b' ', b'%' | b'@' | b'n', ..] | [b'p', b't', b'r', b',', ..] => {
                (TypeId::PTR, 3)
            }
            [b'i', b'3', b'2', next, ..] if !is_name_byte(next) => (TypeId::I32, 3),
            [b'i', b'6', b'4', next, ..] if !is_name_byte(next) => (TypeId::I64, 3),
            [b'i', b'8', next, ..] if !is_name_byte(next) => (TypeId::I8, 2),
            [b'i', b'1', next, ..] if !is_name_byte(next) => (TypeId::I1, 2),
            _ => return self.nested_type(None),
        };
        self.advance(len);
        if matches!(self.peek(), b'*' | b'(' | b'a') { self.nested_type(Some(ty)) } else { Ok(ty) }
    }

    /// A type that may hold others, or the rest of one that starts with `base`.
    fn nested_type(&mut self, base: Option<TypeId>) -> Result<TypeId> {
        self.type_depth += 1;
        self.check_type_depth(self.at, 0)?;
        let mut ty = base.map_or_else(|| self.base_type(), Ok)?;
        loop {
            let start = self.at;
            if self.peek() == b'*' || self.at_word("addrspace") {
                let space = self.address_space()?.unwrap_or(0);
                self.expect(b'*')?;
                ensure(
                    !matches!(ty, TypeId::VOID | TypeId::LABEL),
                    start,
                    "this type has no pointer: use 'ptr'",
                )?;
                ty = self.pointer_type(space);
            } else if self.eat(b'(') {
                self.check_result_type(ty, start)?;
                let (mut params, mut variadic) = (Types::new(), false);
                self.list(b')', |parser| {
                    ensure(!variadic, parser.at, "nothing can follow '...'")?;
                    variadic = parser.eat_word("...");
                    if !variadic {
                        params.push(parser.parameter_type()?);
                    }
                    Ok(())
                })?;
                ty = self.function_type(ty, &params, variadic);
            } else {
                self.type_depth -= 1;
                return Ok(ty);
            }
        }
    }

    fn check_type_depth(&self, start: usize, more: usize) -> Result<()> {
        if self.type_depth + more > MAX_TYPE_DEPTH {
            return Err(fault(start, format_args!("this type nests deeper than {MAX_TYPE_DEPTH} levels")));
        }
        Ok(())
    }

    fn base_type(&mut self) -> Result<TypeId> {
        let start = self.at;
        let ty = match self.peek() {
            b'%' => {
                let name = self.name(b'%')?;
                let named =
                    self.scope.types.get(&name).and_then(|named| Some((*named.ty.get()?, named.depth)));
                let (ty, depth) =
                    named.ok_or_else(|| fault(start, format_args!("the type '%{name}' is not defined")))?;
                self.check_type_depth(start, depth.saturating_sub(1))?;
                return Ok(ty);
            }
            b'{' => Type::Struct(self.struct_body()?),
            b'<' if self.at_packed_struct() => Type::Struct(self.struct_body()?),
            b'<' => self.vector_type()?,
            b'[' => {
                self.advance(1);
                let len = self.unsigned(u64::MAX)?;
                self.expect_word("x")?;
                let element = self.element_type()?;
                ensure(*self.pools.ty(element) != Type::X86Amx, start, "an array cannot hold this type")?;
                self.expect(b']')?;
                Type::Array { element, len }
            }
            letter @ (b'i' | b'b') if self.ahead(1).is_ascii_digit() => {
                let bits = self.digits(1, MAX_INT_BITS.into())? as u32;
                ensure(bits > 0, start, "an integer type needs at least one bit")?;
                if letter == b'i' {
                    Type::Int(bits)
                } else {
                    self.needs_llvm_23();
                    Type::Byte(bits)
                }
            }
            _ if self.eat_word("void") => return Ok(TypeId::VOID),
            _ if self.eat_word("label") => return Ok(TypeId::LABEL),
            _ if self.eat_word("ptr") => {
                let space = self.address_space()?.unwrap_or(0);
                return Ok(self.pointer_type(space));
            }
            _ if self.eat_word("metadata") => Type::Metadata,
            _ if self.eat_word("token") => Type::Token,
            _ if self.eat_word("x86_amx") => Type::X86Amx,
            _ if self.eat_word("x86_mmx") => Type::Vector { element: TypeId::I64, len: 1, scalable: false },
            _ if self.eat_word("target") => self.target_type()?,
            _ => Type::Float(self.keyword(FloatKind::from_keyword, "a type")?),
        };
        Ok(self.intern_type(ty))
    }

    pub fn at_packed_struct(&self) -> bool {
        let mut next = self.cursor;
        next.eat(b'<') && next.peek() == b'{'
    }

    pub fn struct_body(&mut self) -> Result<StructBody> {
        let packed = self.eat(b'<');
        self.expect(b'{')?;
        let mut fields = Vec::new();
        self.list(b'}', |parser| parser.element_type().map(|field| fields.push(field)))?;
        if packed {
            self.expect(b'>')?;
        }
        Ok(StructBody { fields: fields.into(), packed })
    }

    fn element_type(&mut self) -> Result<TypeId> {
        let (start, ty) = (self.at, self.ty()?);
        let valid =
            !matches!(self.pools.ty(ty), Type::Label | Type::Metadata | Type::Token | Type::Function(_));
        ensure(valid, start, "an array or struct cannot hold this type")?;
        Ok(ty)
    }

    #[inline]
    pub fn parameter_type(&mut self) -> Result<TypeId> {
        let (start, ty) = (self.at, self.ty()?);
        let valid = ty == TypeId::PTR || self.pools.function_type(ty).is_none();
        ensure(valid, start, "a function cannot be an argument: use 'ptr'")?;
        Ok(ty)
    }

    pub fn check_result_type(&self, ty: TypeId, start: usize) -> Result<()> {
        let valid = !matches!(self.pools.ty(ty), Type::Label | Type::Metadata | Type::Function(_));
        ensure(valid, start, "a function cannot return this type")
    }

    fn vector_type(&mut self) -> Result<Type> {
        let start = self.at;
        self.advance(1);
        let scalable = self.eat_word("vscale");
        if scalable {
            self.expect_word("x")?;
        }
        let len = self.u32()?;
        self.expect_word("x")?;
        let element = self.ty()?;
        self.expect(b'>')?;
        ensure(len > 0, start, "a vector needs at least one element")?;
        let valid =
            matches!(self.pools.ty(element), Type::Int(_) | Type::Byte(_) | Type::Float(_) | Type::Ptr(_))
                || target_types::properties(self.pools, element)
                    .is_some_and(|all| all & target_types::LANE != 0);
        ensure(valid, start, "a vector cannot hold this type")?;
        Ok(Type::Vector { element, len, scalable })
    }

    fn target_type(&mut self) -> Result<Type> {
        self.expect(b'(')?;
        let (start, name) = (self.at, self.symbol()?);
        let (mut types, mut ints) = (Vec::new(), Vec::new());
        while self.eat(b',') {
            if self.peek().is_ascii_digit() || !ints.is_empty() {
                ints.push(self.u32()?);
            } else {
                types.push(self.result_type()?);
            }
        }
        self.expect(b')')?;
        let counts = target_types::parameter_counts(self.pools.bytes(name));
        let valid = counts.is_none_or(|counts| counts == (types.len(), ints.len()));
        ensure(valid, start, "this type has the wrong number of parameters")?;
        Ok(Type::Target { name, types: types.into(), ints: ints.into() })
    }

    /// An optional `addrspace(...)`.
    #[inline]
    pub fn address_space(&mut self) -> Result<Option<u32>> {
        if !self.eat_word("addrspace") {
            return Ok(None);
        }
        self.expect(b'(')?;
        let (start, layout) = (self.at, &self.scope.module.layout);
        let space = match self.peek() {
            b'"' => match &*self.string()? {
                b"A" => layout.alloca_address_space,
                b"G" => layout.globals_address_space,
                b"P" => layout.program_address_space,
                name => named_address_space(layout.text(), name)
                    .ok_or_else(|| fault(start, "the data layout names no such address space"))?,
            },
            _ => self.unsigned(MAX_ADDRESS_SPACE.into())? as u32,
        };
        self.expect(b')')?;
        Ok(Some(space))
    }

    /// The number after `align`.
    #[inline]
    pub fn alignment(&mut self) -> Result<Align> {
        let start = self.at;
        Align::from_bytes(self.unsigned(Align::MAX.bytes())?)
            .ok_or_else(|| fault(start, "an alignment must be a power of two"))
    }

    pub fn intern_type(&mut self, ty: Type) -> TypeId {
        *self.caches.types.entry(ty).or_insert_with_key(|ty| self.pools.intern_type(ty.clone()))
    }

    #[inline]
    pub fn pointer_type(&mut self, space: u32) -> TypeId {
        if space == 0 { TypeId::PTR } else { self.intern_type(Type::Ptr(space)) }
    }

    pub fn function_type(&mut self, ret: TypeId, params: &[TypeId], variadic: bool) -> TypeId {
        *self.caches.signatures.entry((ret, Types::from_slice(params), variadic)).or_insert_with(|| {
            self.pools.intern_type(Type::Function(FunctionType { ret, params: params.into(), variadic }))
        })
    }

    /// `element`, or a vector of it if `shape` is a vector.
    #[inline]
    pub fn shaped_like(&mut self, shape: TypeId, element: TypeId) -> TypeId {
        match *self.pools.ty(shape) {
            Type::Vector { len, scalable, .. } => self.intern_type(Type::Vector { element, len, scalable }),
            _ => element,
        }
    }

    /// The fault of finding `what` with the type `found` where one of type `wanted` belongs.
    #[cold]
    pub fn mismatch(
        &self,
        start: usize,
        what: impl std::fmt::Display,
        found: TypeId,
        wanted: TypeId,
    ) -> Box<Fault> {
        let (found, wanted) = (self.spell(found), self.spell(wanted));
        fault(start, format_args!("{what} has type '{found}', but '{wanted}' is expected"))
    }

    pub fn spell(&self, ty: TypeId) -> String {
        let numbered = self.scope.types.iter().filter(|entry| entry.1.ty.get() == Some(&ty));
        let numbers = numbered
            .filter_map(|(name, _)| if let Name::Number(number) = name { Some(number) } else { None });
        match numbers.min().filter(|_| matches!(self.pools.ty(ty), Type::Named(_))) {
            Some(number) => format!("%{number}"),
            None => excerpt(crate::text::spell_type(self.pools, ty).as_bytes()),
        }
    }
}

/// The number in a data layout's `pNUMBER(name):...`.
fn named_address_space(layout: &str, name: &[u8]) -> Option<u32> {
    layout.split('-').find_map(|spec| {
        let (number, rest) =
            spec.strip_prefix('p')?.trim_start_matches(char::is_alphabetic).split_once('(')?;
        (rest.split_once(')')?.0.as_bytes() == name).then(|| number.parse().unwrap_or(0))
    })
}
