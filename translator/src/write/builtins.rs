//! Calls of built-in functions, as OpenCL C spells them and as `__spirv_*`.
//!
//! A function that the module defines is never a built-in, and one with no translation is imported.

mod atomics;
mod dot;
mod enqueue;
mod friendly;
mod groups;
mod images;
mod numbers;
mod vendor;

use attrium_ir::{AttrKind, Call, GlobalId, IntPredicate, TypeId, Value};
use rspirv::spirv::{BuiltIn, Op, StorageClass};

use super::Result;
use super::builder::Builder;
use super::code::{Ty, Val};
use super::constants::Vals;
use super::items::Shape;
use super::recognize::Builtin;
use crate::opencl::builtins::{DIRECT, Number, PIPES, RELATIONALS, VARIABLES};

pub use numbers::Conversion;

/// A call of a built-in.
pub struct Site<'a> {
    pub callee: GlobalId,
    /// Its arguments in the IR, after the one that takes the result if there is one.
    pub sources: &'a [Value],
    pub args: Vals,
    /// The type of its result.
    pub ty: Ty,
    unsigned: u32,
}

impl Site<'_> {
    pub fn is_unsigned(&self, position: usize) -> bool {
        self.unsigned >> position & 1 == 1
    }

    /// The arguments, if there are `N`.
    pub fn exactly<const N: usize>(&self) -> Result<[Val; N]> {
        match self.args[..].try_into() {
            Ok(args) => Ok(args),
            Err(_) => refuse!("the built-in takes {N} arguments, not {}", self.args.len()),
        }
    }
}

impl<'a> Builder<'a> {
    pub fn builtin(
        &mut self,
        builtin: &Builtin<'_>,
        callee: GlobalId,
        call: Call<'a>,
        ty: TypeId,
    ) -> Result<Option<Val>> {
        let declared = self.module[callee].function().map(|function| function.attributes);
        let mut lists = declared.into_iter().chain([call.info.attributes]);
        let returned = lists.find_map(|list| self.pools.param_attrs(list, 0).ty(AttrKind::StructRet));
        let (destination, sources) = call.args.split_at(usize::from(returned.is_some()).min(call.args.len()));
        let unsigned = if let Builtin::OpenCl { unsigned, .. } = *builtin { unsigned } else { 0 };
        let mut site = Site {
            callee,
            sources,
            args: Vals::new(),
            ty: self.result_type(returned.unwrap_or(ty))?,
            unsigned,
        };
        let result = match *builtin {
            // These name a function, which is no value.
            Builtin::OpenCl { name, .. } if let Some(op) = enqueue::instruction(name) => {
                Some(self.block_call(op, name, &site)?)
            }
            Builtin::OpenCl { name, .. } => {
                site.args = self.values(sources)?;
                self.opencl(name, &mut site)?
            }
            Builtin::Spirv(name) => self.friendly(name, &mut site)?,
            Builtin::Variable(_) => None,
        };
        let Some(result) = result else { return self.direct_call(callee, call.args, ty).map(Some) };
        if *self.shape(result.ty) == Shape::Void {
            return Ok(None);
        }
        if let [destination] = *destination {
            let (destination, result) = (self.value(destination)?, self.coerce(result, site.ty)?);
            self.store(destination, result, &[])?;
        }
        Ok(Some(result))
    }

    /// The result of a built-in that has none.
    pub fn nothing(&mut self) -> Val {
        Val { ty: self.shaped(Shape::Void), ..Val::default() }
    }

    /// The kind of number of an argument.
    fn number(&self, site: &Site<'_>, position: usize, ty: Ty) -> Number {
        match site.is_unsigned(position) {
            _ if self.is_float(ty) => Number::Float,
            true => Number::Unsigned,
            false => Number::Signed,
        }
    }

    /// Gives the pointers among the arguments the pointees that the symbol names.
    fn use_declared_pointees(&mut self, site: &mut Site<'_>) -> Result<()> {
        let params = self.signature_parts(site.callee)?.1;
        for (arg, &param) in site.args.iter_mut().zip(params) {
            if let (Shape::Pointer(..), &Shape::Pointer(_, pointee)) = (self.shape(arg.ty), self.shape(param))
            {
                *arg = self.pointer_to(*arg, pointee)?;
            }
        }
        Ok(())
    }

    /// A function of OpenCL C; `None` if it has none called `name`.
    fn opencl(&mut self, name: &str, site: &mut Site<'_>) -> Result<Option<Val>> {
        if let Some(entry) = VARIABLES.iter().find(|entry| entry.0 == name) {
            return self.work_item(entry.1, &site.args, site.ty).map(Some);
        }
        if let Some(&(_, op, scope)) = PIPES.iter().find(|entry| entry.0 == name) {
            let scope = scope.map(|scope| self.uint(scope as u32));
            site.args.insert_many(0, scope);
            return self.checked(op, site.ty, &site.args).map(Some);
        }
        match (name, &site.args[..]) {
            ("__translate_sampler_initializer", &[bits]) => return self.sampler(bits).map(Some),
            ("__to_global" | "to_global", &[pointer]) => {
                return self.cast_explicitly(pointer, StorageClass::CrossWorkgroup).map(Some);
            }
            ("__to_local" | "to_local", &[pointer]) => {
                return self.cast_explicitly(pointer, StorageClass::Workgroup).map(Some);
            }
            ("__to_private" | "to_private", &[pointer]) => {
                return self.cast_explicitly(pointer, StorageClass::Function).map(Some);
            }
            ("is_valid_reserve_id", args) => {
                return self.checked(Op::IsValidReserveId, site.ty, args).map(Some);
            }
            ("ndrange_1D" | "ndrange_2D" | "ndrange_3D", _) => return self.ndrange(name, site).map(Some),
            _ => {}
        }
        for family in [
            Self::atomic_builtin,
            Self::vendor_builtin,
            Self::group_builtin,
            Self::image_builtin,
            Self::dot_builtin,
            Self::number_builtin,
        ] {
            if let Some(result) = family(self, name, site)? {
                return Ok(Some(result));
            }
        }
        let direct = RELATIONALS.iter().chain(&DIRECT).find(|entry| entry.0 == name);
        direct.map(|entry| self.checked(entry.1, site.ty, &site.args)).transpose()
    }

    /// Reads a built-in variable, or with an argument one of its dimensions.
    pub fn work_item(&mut self, builtin: BuiltIn, args: &[Val], ty: Ty) -> Result<Val> {
        let mut value = self.read_builtin(builtin)?;
        if let [dimension] = *args
            && matches!(self.shape(dimension.ty), Shape::Int(_))
            && self.lanes(value.ty) > 1
        {
            use BuiltIn::{EnqueuedWorkgroupSize, GlobalSize, NumWorkgroups, WorkgroupSize};
            // OpenCL defines the dimensions that do not exist.
            let is_size =
                matches!(builtin, GlobalSize | WorkgroupSize | EnqueuedWorkgroupSize | NumWorkgroups);
            let (beyond, lanes) =
                (self.int(self.scalar(value.ty), is_size.into()), self.lanes(value.ty).into());
            value = match self.known_bits(dimension) {
                Some(lane) if lane < lanes => self.lane(value, lane as u32),
                Some(_) => beyond,
                None => {
                    let (exists, zero) =
                        (self.compare_with(IntPredicate::Ult, dimension, lanes), self.null(dimension.ty));
                    let lane = self.select(exists, dimension, zero);
                    let lane = self.extract_element(value, lane)?;
                    self.select(exists, lane, beyond)
                }
            };
        }
        Ok(if self.is_int(ty) && self.lanes(ty) == self.lanes(value.ty) {
            self.resize(value, ty, false)
        } else {
            value
        })
    }

    /// The same pointer in `class`, or null if it points elsewhere.
    pub fn cast_explicitly(&mut self, pointer: Val, class: StorageClass) -> Result<Val> {
        let pointer = self.change_class(pointer, StorageClass::Generic)?;
        let ty = self.pointer_type(class, self.pointer_parts(pointer)?.1);
        Ok(self.op(Op::GenericCastToPtrExplicit, ty, words![pointer, class as u32]))
    }
}
