//! Variables outside functions, and the names and linkage of all globals.

use attrium_ir::{
    Attachment, ConstantKind, Global, GlobalId, GlobalKind, Linkage, Symbol, Type, TypeId, Variable,
};
use rspirv::spirv::{BuiltIn, Decoration, LinkageType, Op, StorageClass};

use super::binary::{Id, Instruction, split_text};
use super::context::{Context, Entity, VariablePointer};
use super::fault::{Fault, Result};

impl<'b> Context<'b> {
    /// The type that an `OpVariable` or an `OpUntypedVariableKHR` holds, and its initializer.
    pub fn variable_contents(&self, inst: Instruction) -> Result<(TypeId, Option<Id>)> {
        let (ty, rest) = match inst.op {
            Op::UntypedVariableKHR => (Some(inst.word(1)?), inst.rest(2)),
            _ => (self.pointee_id(inst.ty), inst.rest(1)),
        };
        let ty = ty.ok_or_else(|| Fault::new("the type of a variable must be a pointer"))?;
        Ok((self.value_type(ty)?, rest.first().copied()))
    }

    pub(super) fn declare_variable(&mut self, inst: Instruction<'b>) -> Result<Entity> {
        let (ty, (value_type, initializer)) = (self.ty(inst.ty)?, self.variable_contents(inst)?);
        ensure!(self.pools().is_pointer(ty), "the type of a variable must be a pointer");
        if let Some(number) = self.notes.word(inst, Decoration::BuiltIn)? {
            let Some(builtin) = BuiltIn::from_u32(number) else {
                bail!("no built-in has the number {number}")
            };
            return Ok(Entity::VariablePointer(VariablePointer::new(builtin, value_type)));
        }
        let class = StorageClass::from_u32(inst.word(0)?);
        let linkage = self.notes.linkage(inst)?;
        let initializer = match initializer {
            Some(id) => Some(self.constant(id)?),
            None if matches!(linkage, Some((_, LinkageType::Import))) => None,
            // OpenCL clears the variables of a program.
            None if class == Some(StorageClass::CrossWorkgroup) => Some(self.zero(value_type)),
            None => Some(self.pools().intern_constant(value_type, ConstantKind::Undef)),
        };
        let constant =
            class == Some(StorageClass::UniformConstant) || self.notes.has(inst, Decoration::Constant);
        let kind = GlobalKind::Variable(Variable { initializer, constant, ..Variable::default() });
        let id = self.add_global(inst, Global::new(Symbol::EMPTY, ty, value_type, kind));
        self.module.globals[id].align = self.alignment(inst)?;
        self.set_linkage(id, linkage.as_ref().map(|(name, kind)| (&name[..], *kind)), initializer.is_some());
        let is_list = matches!(self.pools().ty(value_type), Type::Array { .. }) && initializer.is_some();
        if is_list && self.module.name(id).starts_with(b"llvm.") {
            self.module.globals[id].linkage = Linkage::Appending;
        }
        self.decorate_global(id, inst)?;
        Ok(Entity::Value(id.into(), ty))
    }

    pub(super) fn add_global(&mut self, origin: Instruction, global: Global) -> GlobalId {
        self.global_origins.push(origin.index);
        self.module.globals.push(global)
    }

    /// A definition with no linkage is internal, and so is one whose symbol is taken.
    pub(super) fn set_linkage(
        &mut self,
        id: GlobalId,
        linkage: Option<(&[u8], LinkageType)>,
        is_defined: bool,
    ) {
        let is_taken = linkage.is_some_and(|(name, _)| self.global_names.is_taken(name));
        let global = &mut self.module.globals[id];
        global.linkage = match linkage.filter(|_| !is_taken) {
            _ if !is_defined => Linkage::External,
            None => Linkage::Internal,
            Some((_, LinkageType::Export)) => Linkage::External,
            Some((_, LinkageType::Import)) => Linkage::AvailableExternally,
            Some((_, LinkageType::LinkOnceODR)) => Linkage::LinkOnceOdr,
        };
        global.dso_local = global.linkage.is_local();
        if let Some((name, _)) = linkage {
            global.name = self.module.pools.intern_symbol(self.global_names.take(name));
        }
    }

    /// Gives the globals with no symbol their `OpName`, now that the symbols are taken.
    pub(super) fn name_internal_globals(&mut self) {
        for (global, &origin) in self.module.globals.values_mut().zip(&self.global_origins) {
            if global.name.is_empty()
                && let Some(name) = self.notes.name(self.binary.instruction(origin))
                && !name.starts_with(b"llvm.")
            {
                global.name = self.module.pools.intern_symbol(self.global_names.take(&name));
            }
        }
    }

    /// The `UserSemantic` strings of what `inst` defines.
    pub fn annotations(&self, inst: Instruction) -> Result<Vec<Symbol>> {
        let strings = self.notes.all(inst, Decoration::UserSemantic);
        strings.map(|each| Ok(self.pools().intern_symbol(split_text(each.operands)?.0))).collect()
    }

    pub(super) fn decorate_global(&mut self, id: GlobalId, inst: Instruction) -> Result {
        let annotations = self.annotations(inst)?;
        self.global_annotations.extend(annotations.into_iter().map(|text| (id, text)));
        let decorations = self.other_decorations(inst)?;
        if !decorations.is_empty() {
            let node = self.add_lists(&decorations);
            self.module.globals[id].attachments.push(Attachment { kind: self.decorations_kind, node });
        }
        Ok(())
    }
}
