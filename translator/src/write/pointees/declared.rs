//! The hints that a global's declaration gives: its type, its attributes, its symbol and a kernel's metadata.

use attrium_ir::{AttrKind, FunctionType, Pools, TypeId};
use rspirv::spirv::AccessQualifier;

use super::classes::{Gatherer, RESULT};
use super::{Pointee, Strength};
use crate::opencl::mangling::{self, CType};
use crate::opencl::opaque::{self, Image};
use crate::write::metadata::Kinds;
use crate::write::recognize::{self, Builtin, number_type};

/// The opaque type that OpenCL C's source calls `name`.
fn source_handle(pools: &Pools, name: &str, access: AccessQualifier) -> Option<TypeId> {
    let simple = match name {
        "sampler_t" => "Sampler",
        "queue_t" => "Queue",
        "event_t" => "Event",
        "clk_event_t" => "DeviceEvent",
        _ => {
            let image = Image { access, ..Image::from_name(name)? };
            return Some(opaque::target_type(pools, "Image", &[TypeId::VOID], &image.operands()));
        }
    };
    Some(opaque::target_type(pools, simple, &[], &[]))
}

impl Gatherer<'_> {
    pub fn declaration(&mut self, kinds: &Kinds) {
        let (global, pools) = (&self.module[self.id], &self.module.pools);
        let (Some(function), Some(signature)) = (global.function(), self.module.signature(self.id)) else {
            self.hint(RESULT, Strength::Declared, Pointee::PointsTo(global.value_type));
            self.link(RESULT, self.id, 0);
            let initializer = global.variable().and_then(|variable| variable.initializer);
            if let Some(target) = initializer.and_then(|value| self.node(value)) {
                let content = self.content(RESULT);
                self.unite(content, target);
            }
            return;
        };
        let mut has_slots = false;
        for (slot, &ty) in [signature.ret].iter().chain(&signature.params).enumerate() {
            if pools.is_pointer(ty) || (slot > 0 && ty == TypeId::I32) {
                self.link(slot as u32, self.id, slot);
                has_slots = true;
            }
        }
        if !has_slots {
            return;
        }
        let attributes = pools.attr_list(function.attributes);
        for position in 0..signature.params.len() {
            let set = pools.attr_set(attributes.param(position));
            if let Some(ty) =
                [AttrKind::ByVal, AttrKind::StructRet, AttrKind::ByRef].iter().find_map(|&kind| set.ty(kind))
            {
                self.hint(1 + position as u32, Strength::Declared, Pointee::PointsTo(ty));
            }
        }
        self.kernel_metadata(kinds, signature);
        let symbol = std::str::from_utf8(self.module.name(self.id)).unwrap_or_default();
        if let Some((_, params)) = mangling::demangle(symbol) {
            let skipped = usize::from(pools.attr_set(attributes.param(0)).has(AttrKind::StructRet));
            for ((node, &ty), param) in (1..).zip(&signature.params).skip(skipped).zip(&params) {
                self.mangled(node, ty, param);
            }
        }
        if let Some(Builtin::OpenCl { name, .. } | Builtin::Spirv(name)) =
            self.builtins[self.id.as_u32() as usize]
        {
            for (slot, name, ints) in recognize::handles(name) {
                let ty = if slot == 0 { Some(&signature.ret) } else { signature.params.get(slot - 1) };
                if let Some(&ty) = ty {
                    self.handle(
                        slot as u32,
                        ty,
                        Strength::Handle,
                        opaque::target_type(pools, name, &[], ints),
                    );
                }
            }
        }
    }

    /// Records that `node`, of type `ty`, has the opaque type `handle`, if that is a way to spell it.
    fn handle(&mut self, node: u32, ty: TypeId, strength: Strength, handle: TypeId) {
        let pools = &self.module.pools;
        let is_sampler = opaque::target_parts(pools, handle).is_some_and(|parts| parts.0 == "Sampler");
        if pools.is_pointer(ty) || (ty == TypeId::I32 && is_sampler) {
            self.hint(node, strength, Pointee::Handle(handle));
        }
    }

    fn mangled(&mut self, node: u32, ty: TypeId, param: &CType) {
        let pools = &self.module.pools;
        let named = |ty: &CType| match ty.unqualified() {
            CType::Named(name) => Some((opaque::from_mangled_name(pools, name)?, name.starts_with("ocl_"))),
            _ => None,
        };
        match (param.unqualified(), named(param)) {
            (_, Some((handle, _))) => self.handle(node, ty, Strength::Handle, handle),
            (CType::Pointer(pointee), _) if pools.is_pointer(ty) => match named(pointee) {
                // The other spelling is a pointer to a struct of that name.
                Some((handle, false)) => self.handle(node, ty, Strength::Handle, handle),
                Some((handle, true)) => {
                    self.hint(node, Strength::Declared, Pointee::PointsTo(handle));
                    let content = self.content(node);
                    self.hint(content, Strength::Handle, Pointee::Handle(handle));
                }
                None => {
                    if let Some(pointee) = number_type(pools, pointee) {
                        self.hint(node, Strength::Declared, Pointee::PointsTo(pointee));
                    }
                }
            },
            _ => {}
        }
    }

    fn kernel_metadata(&mut self, kinds: &Kinds, signature: &FunctionType) {
        if self.module[self.id].attachments.is_empty() {
            return;
        }
        let pools = &self.module.pools;
        let [bases, types, accesses, qualifiers] =
            ["kernel_arg_base_type", "kernel_arg_type", "kernel_arg_access_qual", "kernel_arg_type_qual"]
                .map(|name| kinds.attachment(self.module, self.id, name));
        for (position, &ty) in signature.params.iter().enumerate() {
            let name = bases.string(position).or(types.string(position)).unwrap_or_default();
            let name = std::str::from_utf8(name).unwrap_or_default();
            let access = match accesses.string(position) {
                Some(b"write_only") => AccessQualifier::WriteOnly,
                Some(b"read_write") => AccessQualifier::ReadWrite,
                _ => AccessQualifier::ReadOnly,
            };
            let is_pipe = qualifiers.string(position).is_some_and(|text| text.ends_with(b"pipe"));
            let pipe = is_pipe.then(|| opaque::target_type(pools, "Pipe", &[], &[access as u32]));
            let node = 1 + position as u32;
            if let Some(handle) = pipe.or_else(|| source_handle(pools, name, access)) {
                self.handle(node, ty, Strength::KernelHandle, handle);
            } else if let Some((pointee, "*")) = recognize::split_type_name(name)
                && let Some(pointee) = number_type(pools, &pointee).filter(|_| pools.is_pointer(ty))
            {
                self.hint(node, Strength::Declared, Pointee::PointsTo(pointee));
            }
        }
    }
}
