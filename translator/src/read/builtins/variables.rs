//! Built-in variables, whose loads become calls such as `get_global_id(0)`.
//!
//! Addresses within one are followed through casts and access chains. If such an address is used for anything
//! but a load, the variable is declared after all, as `__spirv_BuiltInNAME`.

use attrium_ir::{CastOp, Op as IrOp, TypeId};

use crate::opencl::builtins::{Shape, VARIABLES};
use crate::read::binary::Id;
use crate::read::code::Import;
use crate::read::context::{Entity, Place, VariablePointer};
use crate::read::effects::Effects;
use crate::read::fault::Result;
use crate::read::lower::{Chain, Lowering, Operand};

/// The address space in which a built-in variable is declared.
const VARIABLE_SPACE: u32 = 1;

impl VariablePointer {
    fn opencl_function(self) -> Option<(&'static str, Shape)> {
        VARIABLES.iter().find(|entry| entry.1 == self.builtin).map(|entry| (entry.0, entry.2))
    }

    /// Whether its function takes the dimension.
    fn has_dimensions(self) -> bool {
        matches!(self.opencl_function(), Some((_, Shape::Sizes)))
    }

    fn spirv_name(self) -> String {
        format!("__spirv_BuiltIn{:?}", self.builtin)
    }
}

impl Lowering<'_> {
    /// Where `chain` leads from `pointer`, if that can be followed.
    pub fn step_into_variable(
        &mut self,
        pointer: VariablePointer,
        chain: &Chain,
    ) -> Result<Option<VariablePointer>> {
        let context = self.context;
        let Place::Offset(offset) = pointer.place else { return Ok(None) };
        let (mut offset, mut place, mut stride) = (u64::from(offset), None, chain.source);
        let steps = [chain.element].into_iter().chain(chain.indices.iter().copied().map(Some));
        for (position, index) in steps.enumerate() {
            if position > 0 {
                let Some(_) = context.lanes(stride) else { return Ok(None) };
                stride = self.pools.scalar_type(stride);
            }
            let is_lane = stride == self.pools.scalar_type(pointer.ty) && offset == 0;
            match index.map(|id| (id, context.number(id))) {
                _ if place.is_some() || context.scalar_bits(stride).is_err() => return Ok(None),
                None => {}
                Some((_, Ok(count))) => {
                    offset = offset.saturating_add(count.saturating_mul(context.size_of(stride)?))
                }
                Some((id, Err(_))) if is_lane && self.pools.int_bits(self.operand(id)?.ty).is_some() => {
                    place = Some(Place::Lane(id))
                }
                Some(_) => return Ok(None),
            }
        }
        Ok(place
            .or(u32::try_from(offset).ok().map(Place::Offset))
            .map(|place| VariablePointer { place, ..pointer }))
    }

    /// What a load of a `ty` from `id` gives, if that is a built-in variable or one of its lanes.
    pub fn load_variable(&mut self, id: Id, ty: TypeId) -> Result<Option<Entity>> {
        let Entity::VariablePointer(pointer) = self.entity(id)? else { return Ok(None) };
        let (element, lanes) = (self.pools.scalar_type(pointer.ty), self.context.lanes(pointer.ty));
        if pointer.place == Place::Offset(0) && ty == pointer.ty {
            let is_lazy = pointer.has_dimensions() && lanes.is_some();
            return Ok(Some(if is_lazy {
                Entity::VariableVector(id)
            } else {
                self.read_whole(pointer)?.into()
            }));
        }
        // The low bytes of a lane are the lane, truncated.
        let (Some(bits), Some(lane_bits)) = (self.pools.int_bits(ty), self.pools.int_bits(element)) else {
            return Ok(None);
        };
        let size = lane_bits.div_ceil(8);
        let lane = match pointer.place {
            _ if bits > lane_bits => return Ok(None),
            Place::Lane(id) => self.operand(id)?,
            Place::Offset(offset) if offset % size == 0 && offset / size < lanes.unwrap_or(1) => {
                self.int32(offset / size)
            }
            Place::Offset(_) => return Ok(None),
        };
        let value = if lanes.is_some() { self.variable_lane(id, lane)? } else { self.read_whole(pointer)? };
        Ok(Some(self.cast(CastOp::Trunc, value, ty)?.into()))
    }

    /// One lane of the variable that `id` points into.
    pub fn variable_lane(&mut self, id: Id, lane: Operand) -> Result<Operand> {
        let Entity::VariablePointer(pointer) = self.entity(id)? else {
            bail!("%{id} is not a built-in variable")
        };
        let element = self.pools.scalar_type(pointer.ty);
        if pointer.has_dimensions() {
            let lane = self.resize_count(lane, TypeId::I32)?;
            return self.read(pointer, Some(lane), element);
        }
        let whole = self.read_whole(pointer)?;
        self.emit(IrOp::ExtractElement, element, &[whole.value, lane.value])
    }

    /// All the lanes of the variable `id`, which is a `ty`.
    pub fn variable_vector(&mut self, id: Id, ty: TypeId) -> Result<Operand> {
        (0..self.context.lanes(ty).unwrap_or(0)).try_fold(self.poison(ty), |vector, lane| {
            let value = self.variable_lane(id, self.int32(lane))?;
            self.insert(vector, lane, value)
        })
    }

    fn read_whole(&mut self, pointer: VariablePointer) -> Result<Operand> {
        self.read(pointer, pointer.has_dimensions().then(|| self.int32(0)), pointer.ty)
    }

    fn read(&mut self, pointer: VariablePointer, dimension: Option<Operand>, ty: TypeId) -> Result<Operand> {
        let call = |this: &mut Self, name: &str, is_signed| {
            let args = dimension.map(|each| this.argument(each, is_signed)).into_iter().collect();
            this.call_overload(name, args, ty, Effects::None)
        };
        let opencl =
            |this: &mut Self| pointer.opencl_function().map(|(name, _)| call(this, name, false)).transpose();
        match self.in_opencl(opencl)? {
            Some(value) => Ok(value),
            None => call(self, &pointer.spirv_name(), true),
        }
    }

    /// The address that `pointer` stands for, as a `ty`.
    pub fn variable_address(&mut self, pointer: VariablePointer, ty: TypeId) -> Result<Operand> {
        let (name, own) =
            (self.pools.intern_symbol(pointer.spirv_name()), self.pools.ptr_type(VARIABLE_SPACE));
        let base = self.import(Import::Variable { name, ty: own, value_type: pointer.ty });
        let address = match pointer.place {
            Place::Offset(0) => Operand::new(base, own),
            Place::Offset(offset) => {
                self.emit(IrOp::Gep(TypeId::I8), own, &[base, self.int32(offset).value])?
            }
            Place::Lane(id) => {
                let lane = self.operand(id)?;
                self.emit(IrOp::Gep(self.pools.scalar_type(pointer.ty)), own, &[base, lane.value])?
            }
        };
        self.reinterpret(address, ty)
    }
}
