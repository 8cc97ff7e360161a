//! Global variables, and the addresses of globals.
//!
//! Some variables cannot be where the IR has them. A built-in is in `Input`, so a function that needs its address
//! gets a copy. So it does of a constant in address space 0, if the copy lives long enough. Any other variable in
//! address space 0 or 4 goes to global memory. Such an address can be used, or cast to generic, but not kept as it is.

use ::attrium_ir as ir;
use attrium_ir::{
    ConstantKind, EntityRef, GlobalId, GlobalKind, ThreadLocal, Type, TypeId, UnnamedAddr, Value, Variable,
};
use rspirv::spirv::{BuiltIn, Capability, Decoration, Op, StorageClass};

use super::Result;
use super::builder::Builder;
use super::code::{Ty, Val, Word};
use super::constants::MAX_CONSTITUENTS;
use super::decorations::Target;
use super::exposure::may_capture;
use super::items::{Item, Shape};
use super::memory::alignment;
use super::recognize::{Builtin, is_imported, is_kernel, underlying_global};
use crate::opencl::builtins::{self, VARIABLES};

impl<'a> Builder<'a> {
    pub fn variable(&mut self, variable: &Variable) -> Result<()> {
        let (global, address) = (&self.module[self.global], self.variable_address(self.global)?);
        let (class, ty) = self.pointer_parts(address)?;
        if class == StorageClass::Input {
            refuse!("only a built-in can be in address space 7");
        }
        if global.thread_local != ThreadLocal::No && !variable.constant {
            refuse!("SPIR-V has no `thread_local` variables");
        }
        let contents = variable.initializer.filter(|_| !is_imported(global));
        let initializer = contents.map(|value| self.initializer(value, ty)).transpose()?.flatten();
        // A constant that is defined needs some initializer.
        let needs_one =
            class == StorageClass::UniformConstant && contents.is_some() && self.cx.items.has_null(ty);
        let initializer = initializer.or_else(|| needs_one.then(|| self.null(ty)));
        let first = words![address.ty, address.id, class as u32];
        self.unit.head.push_with(Op::Variable, first, initializer.map(Word::from));
        self.name(address.id, self.module.name(self.global));
        self.link(address.id)?;
        if variable.constant && !variable.externally_initialized {
            self.decorate(address.id, Decoration::Constant, &[]);
        }
        if let Some(align) = global.align {
            self.decorate(address.id, Decoration::Alignment, words![alignment(align)]);
        }
        self.decorate_global(address.id, Target::Variable { is_initialized: initializer.is_some() })
    }

    /// The contents of a variable, as a constant of type `ty`, unless they are undefined.
    fn initializer(&mut self, value: Value, ty: Ty) -> Result<Option<Val>> {
        let was_folding = std::mem::replace(&mut self.folding, true);
        let computed = std::mem::take(&mut self.computed);
        let constant = value.as_const().map(|id| self.pools.constant(id));
        let result = match (constant.map(|constant| constant.kind), self.shape(ty)) {
            (Some(ConstantKind::Zero), _) => Ok(self.null(ty)),
            (Some(ConstantKind::Undef | ConstantKind::Poison), _) => Ok(self.undef(ty)),
            (Some(kind), Shape::Struct(chunks, None)) => {
                self.chunked(self.module.type_of(self.body, value), kind, chunks, ty)
            }
            _ => self.value_as(value, ty),
        };
        (self.folding, self.computed) = (was_folding, computed);
        let result = result?;
        Ok(Some(result).filter(|&value| self.constant_opcode(value) != Some(Op::Undef)))
    }

    fn chunked(&mut self, source: TypeId, kind: ConstantKind<'_>, chunks: &[Ty], ty: Ty) -> Result<Val> {
        let elements = self.constituents(source, kind)?;
        let chunks = elements.chunks(MAX_CONSTITUENTS).zip(chunks);
        let chunks: Vec<Val> =
            chunks.map(|(elements, &ty)| self.composite(ty, elements)).collect::<Result<_>>()?;
        self.composite(ty, &chunks)
    }

    /// The type of a variable's contents. An array too long for one instruction to list is a struct of its parts.
    fn contents_type(&mut self, id: GlobalId) -> Result<Ty> {
        let global = &self.module[id];
        let initializer =
            global.variable().and_then(|variable| self.pools.constant_kind(variable.initializer?));
        match (self.pools.ty(global.value_type), initializer) {
            (&Type::Array { element, len }, Some(ConstantKind::Data(_) | ConstantKind::Aggregate(_)))
                if len > MAX_CONSTITUENTS as u64 =>
            {
                let element = self.ty(element)?;
                let lens = (0..len)
                    .step_by(MAX_CONSTITUENTS)
                    .map(|start| (len - start).min(MAX_CONSTITUENTS as u64));
                let chunks = lens.map(|len| self.array_type(element, len)).collect();
                Ok(self.shaped(Shape::Struct(chunks, None)))
            }
            _ => self.storage_type(self.cx.pointees.of_result(id), global.value_type),
        }
    }

    pub fn variable_address(&mut self, id: GlobalId) -> Result<Val> {
        let class = match self.storage_class(self.pools.address_space(self.module[id].ty).unwrap_or(0))? {
            StorageClass::Function | StorageClass::Generic => StorageClass::CrossWorkgroup,
            class => class,
        };
        let contents = self.contents_type(id)?;
        Ok(Val { id: self.intern(Item::Global(id)), ty: self.pointer_type(class, contents) })
    }

    pub fn address_of(&mut self, id: GlobalId) -> Result<Val> {
        let id = self.cx.aliases.get(&id).copied().unwrap_or(id);
        let global = &self.module[id];
        match &global.kind {
            GlobalKind::Variable(variable) => {
                if let Some(&copy) = self.copies.get(&id) {
                    return Ok(copy);
                }
                let copy = match (&self.cx.builtins[id.index()], variable.initializer) {
                    _ if self.folding => return self.variable_address(id),
                    (&Some(Builtin::Variable(builtin)), _) => self.copy_builtin(builtin, id)?,
                    (_, Some(value))
                        if global.ty == TypeId::PTR && variable.constant && self.may_copy(id) =>
                    {
                        let ty = self.contents_type(id)?;
                        let initializer = self.initializer(value, ty)?;
                        self.local_variable(ty, initializer)
                    }
                    _ => return self.variable_address(id),
                };
                if let Some(align) = global.align {
                    self.decorate(copy.id, Decoration::Alignment, words![alignment(align)]);
                }
                self.copies.insert(id, copy);
                Ok(copy)
            }
            // A block names its function, but OpenCL C calls that directly.
            GlobalKind::Function(_)
                if self.module.display_name(id).contains("_block_invoke")
                    && !self.try_capability(Capability::FunctionPointersINTEL) =>
            {
                let ty = self.ty(global.ty)?;
                Ok(self.null(ty))
            }
            GlobalKind::Function(_) => {
                self.require(Capability::FunctionPointersINTEL, "the address of a function")?;
                let (function, signature) = (self.intern(Item::Global(id)), self.signature(id)?);
                let class = self.storage_class(self.pools.address_space(global.ty).unwrap_or(0))?;
                let ty = self.pointer_type(class, signature);
                Ok(self.constant_op(Op::ConstantFunctionPointerINTEL, ty, words![function]))
            }

            GlobalKind::Alias(_) | GlobalKind::IFunc(_) => {
                refuse!("SPIR-V has no aliases or ifuncs, such as `@{}`", self.module.display_name(id))
            }
        }
    }

    /// Whether nothing can tell a copy of this constant on the stack from the constant itself.
    fn may_copy(&mut self, id: GlobalId) -> bool {
        // Two calls of a helper would give the constant two addresses. A kernel runs once.
        let may_differ =
            self.module[id].unnamed_addr != UnnamedAddr::None || is_kernel(self.module, self.global);
        !self.is_exposed(id.into()) || (may_differ && self.keeps_its_stack())
    }

    /// Whether the address of a copy on this function's stack cannot be used after it returns.
    fn keeps_its_stack(&mut self) -> bool {
        let (module, body, pools) = (self.module, self.body, self.pools);
        let may_be_private = |value: Value| {
            let ty = module.type_of(body, value);
            matches!(pools.ty(ty), Type::Ptr(0 | 4) | Type::Struct(_) | Type::Named(_) | Type::Array { .. })
        };
        let is_slot =
            |value: Value| value.as_inst().is_some_and(|inst| matches!(body[inst].op, ir::Op::Alloca { .. }));
        let is_shared = |pointer| matches!(pools.ty(module.type_of(body, pointer)), Type::Ptr(1 | 3));
        let is_kernel = is_kernel(module, self.global);
        let leaks = |inst| match (body[inst].op, body.operands(inst)) {
            (ir::Op::Store(_), &[value, pointer]) if is_kernel => may_be_private(value) && is_shared(pointer),
            _ if is_kernel => false,
            _ if let Some(call) = body.call(inst) => (0..call.args.len())
                .any(|position| may_be_private(call.args[position]) && may_capture(module, call, position)),
            (ir::Op::Ret, &[value]) => may_be_private(value),
            (ir::Op::Store(_), &[value, pointer]) => may_be_private(value) && !is_slot(pointer),
            _ => false,
        };
        *self.keeps_stack.get_or_insert_with(|| !body.insts().any(leaks))
    }

    fn copy_builtin(&mut self, builtin: BuiltIn, id: GlobalId) -> Result<Val> {
        std::mem::swap(&mut self.unit.code, &mut self.prologue);
        let copy = self.declared_builtin(builtin, id).and_then(|value| {
            let copy = self.local_variable(value.ty, None);
            self.store(copy, value, &[]).map(|()| copy)
        });
        std::mem::swap(&mut self.unit.code, &mut self.prologue);
        copy
    }

    /// The value of a built-in, with the width of integers that its declaration in the IR gives it.
    fn declared_builtin(&mut self, builtin: BuiltIn, id: GlobalId) -> Result<Val> {
        let value = self.read_builtin(builtin)?;
        Ok(match self.ty(self.module[id].value_type) {
            Ok(ty) if self.is_int(ty) && self.lanes(ty) == self.lanes(value.ty) => {
                self.resize(value, ty, false)
            }
            _ => value,
        })
    }

    pub fn read_builtin(&mut self, builtin: BuiltIn) -> Result<Val> {
        let Some(&(name, _, shape)) = VARIABLES.iter().find(|entry| entry.1 == builtin) else {
            refuse!("a kernel has no built-in variable {builtin:?}");
        };
        let (bits, lanes) = match shape {
            builtins::Shape::Sizes => (self.cx.address_bits, 3),
            builtins::Shape::Size => (self.cx.address_bits, 1),
            builtins::Shape::Uint => (32, 1),
            builtins::Shape::Mask => {
                self.require(Capability::GroupNonUniformBallot, name)?;
                (32, 4)
            }
        };
        let scalar = self.int_type(bits);
        let ty = self.vector_type(scalar, lanes);
        let pointer = self.pointer_type(StorageClass::Input, ty);
        let variable = self.intern(Item::BuiltIn(builtin, pointer));
        Ok(self.op(Op::Load, ty, words![variable]))
    }

    /// What a load from `source` gives, if that is a built-in, or a constant that describes a sampler.
    pub fn read_variable(&mut self, source: Value, ty: Ty) -> Result<Option<Val>> {
        let source = match source.as_inst() {
            Some(cast) if self.body[cast].op == ir::Op::Cast(ir::CastOp::AddrSpaceCast) => {
                self.body.operands(cast)[0]
            }
            _ => source,
        };
        let Some(id) = underlying_global(self.module, source) else { return Ok(None) };
        if let Some(Builtin::Variable(builtin)) = self.cx.builtins[id.index()] {
            let value = self.declared_builtin(builtin, id)?;
            return Ok((value.ty == ty)
                .then_some(value)
                .or_else(|| (self.scalar(value.ty) == ty).then(|| self.lane(value, 0))));
        }
        let global = &self.module[id];
        let fixed =
            global.variable().filter(|variable| variable.constant && !variable.externally_initialized);
        match fixed.and_then(|variable| self.pools.as_unsigned(variable.initializer?)) {
            Some(bits)
                if global.value_type == TypeId::I32
                    && ty == self.int_type(32)
                    && !global.linkage.is_interposable() =>
            {
                Ok(Some(self.int(ty, bits)))
            }
            _ => Ok(None),
        }
    }
}
