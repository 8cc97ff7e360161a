//! OpenCL C's functions on images, and its samplers.

use attrium_ir::{BinaryOp, CastOp, FloatKind, Type, TypeId, canonical};
use rspirv::spirv::{ImageOperands, Op};

use super::signature::Argument;
use crate::TargetEnv;
use crate::opencl::builtins::{CHANNEL_ORDER_BASE, CHANNEL_TYPE_BASE, DIRECT};
use crate::opencl::opaque::{self, Image};
use crate::read::binary::{Id, Instruction};
use crate::read::context::Entity;
use crate::read::effects::Effects;
use crate::read::fault::Result;
use crate::read::lower::{Lowering, Operand};

impl Lowering<'_> {
    /// A constant sampler is made from the bits that OpenCL C's `CLK_*` constants give.
    pub fn sampler(&mut self, inst: Instruction, ty: TypeId) -> Result<Operand> {
        let (addressing, normalized, filter) = (inst.word(0)?, inst.word(1)?, inst.word(2)?);
        // llvm-spirv writes -1 for a sampler that names no filter.
        let filter = filter.wrapping_add(1);
        ensure!(addressing <= 4 && normalized <= 1 && filter <= 2, "no sampler has these modes");
        let bits = self.int32(normalized | addressing << 1 | filter << 4);
        self.call_plain("__translate_sampler_initializer", &[bits], ty, Effects::None)
    }

    pub fn sampled_image(&mut self, inst: Instruction, ty: TypeId) -> Result<Entity> {
        let [image, sampler] = self.operands(inst)?;
        let kinds =
            [image.ty, sampler.ty, ty].map(|ty| opaque::target_parts(self.pools, ty).unwrap_or_default().0);
        ensure!(kinds == ["Image", "Sampler", "SampledImage"], "it must join an image and a sampler");
        Ok(match self.context.options.target_env {
            TargetEnv::SpirvIr => self.spirv_call(inst, ty)?.into(),
            _ => Entity::SampledImage,
        })
    }

    /// The image and the sampler in `id`, if `OpSampledImage` joined them.
    fn image_and_sampler(&mut self, id: Id) -> Result<Option<[Operand; 2]>> {
        let is_joined = matches!(self.entity(id)?, Entity::SampledImage);
        is_joined.then(|| self.operands(self.context.binary.definition(id)?)).transpose()
    }

    pub(super) fn on_images(&mut self, inst: Instruction, ty: TypeId) -> Result<Option<Operand>> {
        match inst.op {
            Op::Image => Ok(self.image_and_sampler(inst.word(0)?)?.map(|[image, _]| image)),
            Op::ImageSampleExplicitLod => match self.image_and_sampler(inst.word(0)?)? {
                Some(sampled) => self.access_image(inst, &sampled, ty),
                None => Ok(None),
            },
            Op::ImageRead | Op::ImageWrite => {
                let image = self.operands::<1>(inst)?;
                self.access_image(inst, &image, ty)
            }
            Op::ImageQuerySize => self.image_size(inst, ty),
            Op::ImageQuerySizeLod if self.is_zero(inst.word(1)?) => self.image_size(inst, ty),
            Op::ImageQueryFormat => self.channel("get_image_channel_data_type", CHANNEL_TYPE_BASE, inst, ty),
            Op::ImageQueryOrder => self.channel("get_image_channel_order", CHANNEL_ORDER_BASE, inst, ty),
            Op::ImageQueryLevels | Op::ImageQuerySamples
                if let Some(entry) = DIRECT.iter().find(|entry| entry.1 == inst.op) =>
            {
                let [image] = self.operands(inst)?;
                self.query(entry.0, image, TypeId::I32, ty).map(Some)
            }
            _ => Ok(None),
        }
    }

    fn is_zero(&self, id: Id) -> bool {
        self.context.constant(id).is_ok_and(|value| canonical::is_zero(self.pools, value))
    }

    fn image_of(&self, operand: Operand) -> Result<Image> {
        match opaque::target_parts(self.pools, operand.ty) {
            Some(("Image", _, operands)) if let Some(image) = Image::from_operands(operands) => Ok(image),
            _ => bail!("expected an image, got {}", self.context.spell(operand.ty)),
        }
    }

    /// Reads or writes a texel of `leading[0]`, which a sampler may follow.
    fn access_image(
        &mut self,
        inst: Instruction,
        leading: &[Operand],
        ty: TypeId,
    ) -> Result<Option<Operand>> {
        let texel = (inst.op == Op::ImageWrite).then(|| self.operand_at(inst, 2)).transpose()?;
        let (&mask, mut extra) =
            inst.rest(2 + usize::from(texel.is_some())).split_first().unwrap_or((&0, &[]));
        let mask = ImageOperands::from_bits_retain(mask);
        let hints = ImageOperands::SIGN_EXTEND | ImageOperands::ZERO_EXTEND | ImageOperands::NONTEMPORAL;
        match (mask - hints, extra) {
            (ImageOperands::LOD, &[level]) if self.is_zero(level) => extra = &[],
            (ImageOperands::NONE, [])
            | (ImageOperands::LOD | ImageOperands::SAMPLE, [_])
            | (ImageOperands::GRAD, [_, _]) => {}
            _ => return Ok(None),
        }
        let data = texel.map_or(ty, |texel| texel.ty);
        let is_signed = !mask.contains(ImageOperands::ZERO_EXTEND);
        let suffix = match self.pools.ty(self.pools.scalar_type(data)) {
            Type::Float(FloatKind::Float) => "f",
            Type::Float(FloatKind::Half) => "h",
            Type::Int(32) if is_signed => "i",
            Type::Int(32) => "ui",
            _ => return Ok(None),
        };
        // In OpenCL C a depth image has one channel and any other four. A read may ask for the other number.
        let ret = match (self.image_of(leading[0])?.depth, self.context.lanes(data)) {
            (true, None) | (false, Some(4)) => ty,
            (false, None) if texel.is_none() => self.context.vector_type(ty, 4),
            (true, Some(4)) if texel.is_none() => self.pools.scalar_type(ty),
            _ => return Ok(None),
        };
        let others = self.operand_list(&[&[inst.word(1)?], extra].concat())?;
        let mut args: Vec<Argument> =
            leading.iter().chain(&others).map(|&each| self.argument(each, true)).collect();
        args.extend(texel.map(|texel| self.argument(texel, is_signed)));
        let name = format!("{}_image{suffix}", if texel.is_some() { "write" } else { "read" });
        let result = self.call_overload(&name, args, ret, Effects::Memory)?;
        Ok(Some(match self.context.lanes(ret) {
            _ if ret == ty => result,
            Some(_) => self.extract_lane(result, 0)?,
            None => self.insert(Operand::new(self.pools.zero(ty), ty), 0, result)?,
        }))
    }

    /// Calls a function that gives a `ret`, for an instruction that gives a `ty`.
    fn query(&mut self, name: &str, image: Operand, ret: TypeId, ty: TypeId) -> Result<Operand> {
        let answer = self.call_overload(name, vec![self.argument(image, true)], ret, Effects::None)?;
        self.resize(CastOp::ZExt, answer, ty)
    }

    fn channel(&mut self, name: &str, base: u32, inst: Instruction, ty: TypeId) -> Result<Option<Operand>> {
        let [image] = self.operands(inst)?;
        let constant = self.query(name, image, TypeId::I32, ty)?;
        self.binary(BinaryOp::Sub, constant, self.int(ty, base.into())?).map(Some)
    }

    fn image_size(&mut self, inst: Instruction, ty: TypeId) -> Result<Option<Operand>> {
        let [operand] = self.operands(inst)?;
        let image = self.image_of(operand)?;
        let sizes =
            ["get_image_width", "get_image_height", "get_image_depth"].map(|name| (name, TypeId::I32));
        let mut queries = sizes[..image.dimensions() as usize].to_vec();
        queries.extend(image.arrayed.then_some(("get_image_array_size", self.context.size_type)));
        if self.context.lanes(ty).unwrap_or(1) as usize != queries.len() {
            return Ok(None);
        }
        let mut result = self.poison(ty);
        for (lane, (name, ret)) in (0..).zip(queries) {
            let size = self.query(name, operand, ret, self.pools.scalar_type(ty))?;
            result = if size.ty == ty { size } else { self.insert(result, lane, size)? };
        }
        Ok(Some(result))
    }
}
