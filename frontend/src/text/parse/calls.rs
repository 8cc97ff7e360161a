//! `call`, `invoke` and `callbr`.

use attrium_ir::{
    AttrList, AttrSetId, Bundle, CallInfo, ConstantKind, InlineAsm, Op, TailKind, TypeId, Value,
};

use super::Parser;
use super::attributes::Place;
use super::cursor::{Name, Result, ensure, fault};
use super::types::Types;
use crate::intrinsics::Intrinsic;

/// A callee, some kinds of which need the call's signature, which may only follow from its arguments.
enum Callee<'a> {
    Value(Value),
    Asm(InlineAsm),
    UndeclaredIntrinsic(Name<'a>),
}

impl<'a> Parser<'_, 'a> {
    /// Reads what follows the opcode and flags, fills in `op`, and returns the type of the result.
    pub fn call(&mut self, op: &mut Op, tail: TailKind) -> Result<TypeId> {
        let calling_conv = self.calling_convention()?;
        let mut attributes = AttrList { ret: self.value_attributes(Place::Result)?, ..AttrList::default() };
        let space = self.address_space()?.unwrap_or(self.scope.module.layout.program_address_space);
        let (type_start, written_type) = (self.at, self.result_type()?);
        let (start, pointer) = (self.at, self.pointer_type(space));
        let callee = self.callee(pointer)?;
        self.operands.push(Value::index(0));

        let signature = self.pools.function_type(written_type);
        let (mut types, mut must_forward) = (Types::new(), tail == TailKind::MustTail && self.is_variadic);
        self.expect(b'(')?;
        self.list(b')', |parser| {
            if must_forward && parser.eat_word("...") {
                must_forward = false;
                return Ok(());
            }
            let (start, ty) = (parser.at, parser.parameter_type()?);
            if let Some(&wanted) = signature.and_then(|signature| signature.params.get(types.len()))
                && wanted != ty
            {
                return Err(parser.mismatch(start, "this argument", ty, wanted));
            }
            types.push(ty);
            let set = if ty == TypeId::METADATA {
                AttrSetId::EMPTY
            } else {
                parser.value_attributes(Place::Parameter)?
            };
            attributes.params.push(set);
            parser.argument(ty)
        })?;
        ensure(!must_forward, start, "a 'musttail' call in a variadic function must pass on '...'")?;
        let (function_type, result) = match signature {
            Some(signature) => {
                let (found, wanted) = (types.len(), signature.params.len());
                if found < wanted || found > wanted && !signature.variadic {
                    return Err(fault(
                        start,
                        format_args!("the call has {found} arguments, but its type has {wanted}"),
                    ));
                }
                (written_type, signature.ret)
            }
            None => {
                self.check_result_type(written_type, type_start)?;
                (self.function_type(written_type, &types, false), written_type)
            }
        };
        self.operands[0] = match callee {
            Callee::Value(value) => value,
            Callee::Asm(asm) => self
                .pools
                .intern_constant(TypeId::PTR, ConstantKind::InlineAsm(InlineAsm { function_type, ..asm })),
            Callee::UndeclaredIntrinsic(name) => self.undeclared_intrinsic(&name, function_type),
        };

        let own = self.function_attributes(Place::Call)?;
        ensure(own.align.is_none() || matches!(op, Op::CallBr(_)), start, "a call cannot have an alignment")?;
        attributes.function = own.set;
        let attributes = self.intern_attribute_list(attributes);
        let bundles = self.bundles()?;
        let info = CallInfo { function_type, attributes, arg_count: types.len() as u32, calling_conv, tail };
        let id = self.builder.add_call(info, &bundles);
        *op = match op {
            Op::Call(_) => Op::Call(id),
            _ => {
                self.expect_word("to")?;
                self.destination()?;
                if let Op::Invoke(_) = op {
                    self.expect_word("unwind")?;
                    self.destination().map(|()| Op::Invoke(id))?
                } else {
                    self.destinations().map(|()| Op::CallBr(id))?
                }
            }
        };
        Ok(result)
    }

    fn callee(&mut self, pointer: TypeId) -> Result<Callee<'a>> {
        if self.rest().starts_with(b"@llvm.") || self.rest().starts_with(b"@\"llvm.") {
            let (start, name) = (self.at, self.name(b'@')?);
            if !self.scope.globals.contains_key(&name)
                && (Intrinsic::find(name.text()).is_some() || Intrinsic::is_new(name.text()))
            {
                return Ok(Callee::UndeclaredIntrinsic(name));
            }
            self.global_value(&name, pointer, start).map(Callee::Value)
        } else if self.eat_word("asm") {
            self.inline_asm().map(Callee::Asm)
        } else {
            self.value(pointer).map(Callee::Value)
        }
    }

    /// The declaration that the call implies, or a stand-in until the module is read again with it.
    fn undeclared_intrinsic(&mut self, name: &Name<'a>, ty: TypeId) -> Value {
        let pools = self.pools;
        let key = (pools.intern_symbol(name.text()), ty);
        self.scope.implicit.get(&key).map(|&id| id.into()).unwrap_or_else(|| {
            self.batch.undeclared.push(key);
            pools.zero(TypeId::PTR)
        })
    }

    /// An operand whose type has been read, and which may be metadata.
    pub fn argument(&mut self, ty: TypeId) -> Result<()> {
        if ty != TypeId::METADATA {
            return self.operand_of(ty);
        }
        let operand = self.metadata_operand()?;
        self.operands.push(self.builder.add_md_operand(operand));
        Ok(())
    }

    fn bundles(&mut self) -> Result<Vec<Bundle>> {
        let (start, mut bundles) = (self.at, Vec::new());
        if self.eat(b'[') {
            self.list(b']', |parser| {
                let (tag, before) = (parser.symbol()?, parser.operands.len());
                parser.expect(b'(')?;
                parser.list(b')', |parser| parser.ty().and_then(|ty| parser.argument(ty)))?;
                bundles.push(Bundle { tag, len: (parser.operands.len() - before) as u32 });
                Ok(())
            })?;
            ensure(!bundles.is_empty(), start, "expected an operand bundle")?;
        }
        Ok(bundles)
    }
}
