//! Reads, writes and queries of images, whose rules depend on the image's type.

use attrium_ir::{BinaryOp, FloatKind};
use rspirv::spirv::{Capability, Dim, ImageOperands, Op};

use super::Site;
use crate::Version;
use crate::opencl::builtins::{CHANNEL_ORDER_BASE, CHANNEL_TYPE_BASE};
use crate::opencl::opaque::Image;
use crate::write::Result;
use crate::write::builder::Builder;
use crate::write::code::{Ty, Val, Word};
use crate::write::constants::{Vals, Words};
use crate::write::items::Shape;

const EXTENSIONS: ImageOperands = ImageOperands::SIGN_EXTEND.union(ImageOperands::ZERO_EXTEND);

impl Builder<'_> {
    /// What kind of image `value` is, and its sampled type.
    fn image_parts(&self, value: Val) -> Result<(Image, Ty)> {
        let ty = if let Shape::SampledImage(image) = *self.shape(value.ty) { image } else { value.ty };
        match self.shape(ty) {
            Shape::Image(sampled, operands) if let Some(image) = Image::from_operands(operands) => {
                Ok((image, *sampled))
            }
            _ => refuse!("{} is used as an image", self.describe(value.ty)),
        }
    }

    /// The image alone, if it comes with a sampler.
    fn plain_image(&mut self, value: Val) -> Val {
        match *self.shape(value.ty) {
            Shape::SampledImage(image) => self.op(Op::Image, image, words![value]),
            _ => value,
        }
    }

    pub fn sampled_image(&mut self, image: Val, sampler: Val) -> Result<Val> {
        let (ty, sampler_type) =
            (self.sampled_image_shape(image.ty)?, self.shaped(Shape::Handle(Op::TypeSampler)));
        let (ty, sampler) = (self.shaped(ty), self.coerce(sampler, sampler_type)?);
        Ok(self.op(Op::SampledImage, ty, words![image, sampler]))
    }

    pub(super) fn image_builtin(&mut self, name: &str, site: &mut Site<'_>) -> Result<Option<Val>> {
        if let Some(query) = name.strip_prefix("get_image_") {
            return self.image_property(query, site);
        }
        let suffix = name.strip_prefix("read_image").or(name.strip_prefix("write_image"));
        let extension = match suffix {
            Some("i") => ImageOperands::SIGN_EXTEND,
            Some("ui") => ImageOperands::ZERO_EXTEND,
            Some("f" | "h") => ImageOperands::NONE,
            _ => return Ok(None),
        };
        let Some((&image, rest)) = site.args.split_first() else { return Ok(None) };
        let (op, mask, fixed, extra): (_, _, Vals, Vals) = match *rest {
            [coordinate, texel] if name.starts_with('w') => {
                (Op::ImageWrite, ImageOperands::NONE, [image, coordinate, texel][..].into(), Vals::new())
            }
            [coordinate, level, texel] if name.starts_with('w') => (
                Op::ImageWrite,
                ImageOperands::LOD,
                [image, coordinate, texel][..].into(),
                [level][..].into(),
            ),
            [coordinate] => (Op::ImageRead, ImageOperands::NONE, [image, coordinate][..].into(), Vals::new()),
            [coordinate, sample] if self.image_parts(image)?.0.multisampled => {
                (Op::ImageRead, ImageOperands::SAMPLE, [image, coordinate][..].into(), [sample][..].into())
            }
            [sampler, coordinate, ref level @ ..] => {
                let float = self.shaped(Shape::Float(FloatKind::Float));
                let level =
                    if level.is_empty() { [self.int(float, 0)][..].into() } else { Vals::from_slice(level) };
                let mask = if level.len() == 1 { ImageOperands::LOD } else { ImageOperands::GRAD };
                (
                    Op::ImageSampleExplicitLod,
                    mask,
                    [self.sampled_image(image, sampler)?, coordinate][..].into(),
                    level,
                )
            }
            [] => refuse!("`{name}` needs a coordinate"),
        };
        self.access_image(op, site.ty, &fixed, mask | extension, &extra).map(Some)
    }

    /// An image instruction whose arguments are its operands; `None` if `op` is no such instruction.
    pub(super) fn image_instruction(
        &mut self,
        op: Op,
        site: &Site<'_>,
        extension: ImageOperands,
    ) -> Result<Option<Val>> {
        Ok(Some(match (op, &site.args[..]) {
            (Op::SampledImage, &[image, sampler]) => {
                let result = self.sampled_image(image, sampler)?;
                self.sampled_images.insert(result.id, [image, sampler]);
                result
            }
            (Op::Image, &[image]) => self.image_parts(image).map(|_| self.plain_image(image))?,
            (Op::ImageRead | Op::ImageWrite | Op::ImageSampleExplicitLod, args) => {
                let Some((fixed, rest)) = args.split_at_checked(if op == Op::ImageWrite { 3 } else { 2 })
                else {
                    refuse!("Op{op:?} lacks an operand");
                };
                let mask =
                    ImageOperands::from_bits_retain(rest.first().map_or(Ok(0), |&mask| self.literal(mask))?);
                let mask = if mask.intersects(EXTENSIONS) { mask } else { mask | extension };
                self.access_image(op, site.ty, fixed, mask, rest.get(1..).unwrap_or_default())?
            }
            (Op::ImageQuerySize | Op::ImageQuerySizeLod, &[image, ref level @ ..]) => {
                let sizes = self.image_sizes(image, level.first().copied(), self.scalar(site.ty))?;
                self.coerce(sizes, site.ty)?
            }
            (
                Op::ImageQueryFormat | Op::ImageQueryOrder | Op::ImageQueryLevels | Op::ImageQuerySamples,
                &[image],
            ) => self.query_image(op, image, site.ty)?,
            _ => return Ok(None),
        }))
    }

    /// `fixed` are the image, the coordinate and the texel that is written. `extra` are what `mask` announces.
    fn access_image(
        &mut self,
        op: Op,
        ty: Ty,
        fixed: &[Val],
        mut mask: ImageOperands,
        mut extra: &[Val],
    ) -> Result<Val> {
        let (is_sampled, coordinate) = (op == Op::ImageSampleExplicitLod, fixed[1]);
        let (kind, sampled) = self.image_parts(fixed[0])?;
        let texel = fixed.get(2).map_or(ty, |texel| texel.ty);
        if self.bits(texel) < 8
            || self.lanes(texel) > 4
            || !(*self.shape(sampled) == Shape::Void || self.scalar(texel) == sampled)
        {
            refuse!("{} has no texels of {}", self.describe(fixed[0].ty), self.describe(texel));
        }
        let is_coordinate = self.bits(coordinate.ty) == 32 && (is_sampled || self.is_int(coordinate.ty));
        if !is_coordinate || self.lanes(coordinate.ty) < kind.dimensions() + u32::from(kind.arrayed) {
            refuse!("{} has no coordinates of {}", self.describe(fixed[0].ty), self.describe(coordinate.ty));
        }
        if !is_sampled
            && mask.contains(ImageOperands::LOD)
            && matches!(*extra, [level] if self.known_bits(level) == Some(0))
        {
            (mask, extra) = (mask - ImageOperands::LOD, &[]);
        }
        let is_scalar_int = |value: Val| matches!(self.shape(value.ty), Shape::Int(32));
        let is_float = |value: Val, lanes| {
            self.is_float(value.ty) && self.bits(value.ty) == 32 && self.lanes(value.ty) == lanes
        };
        let fits = match (mask - EXTENSIONS, extra) {
            (ImageOperands::SAMPLE, &[sample]) => kind.multisampled && !is_sampled && is_scalar_int(sample),
            _ if kind.multisampled => false,
            (ImageOperands::NONE, []) => !is_sampled,
            (ImageOperands::LOD, &[level]) if is_sampled => is_float(level, 1),
            (ImageOperands::LOD, _) => refuse!("without a sampler, only level 0 of an image can be accessed"),
            (ImageOperands::GRAD, &[x, y]) => is_sampled && is_float(x, kind.dimensions()) && x.ty == y.ty,
            _ => false,
        };
        if !fits
            || is_sampled != matches!(self.shape(fixed[0].ty), Shape::SampledImage(_))
            || mask.contains(EXTENSIONS)
        {
            refuse!(
                "Op{op:?} on {} cannot have the image operands {:#x}, or not these",
                self.describe(fixed[0].ty),
                mask.bits()
            );
        }
        if mask.intersects(EXTENSIONS) && !(self.is_int(texel) && self.try_version(Version::V1_4)) {
            mask -= EXTENSIONS;
        }
        if mask.contains(ImageOperands::GRAD)
            || (mask.contains(ImageOperands::LOD) && self.known_bits(extra[0]) != Some(0))
        {
            self.require(Capability::ImageMipmap, "a level of an image")?;
        }
        let mut words: Words = fixed.iter().map(|&operand| operand.into()).collect();
        words.extend((!mask.is_empty()).then_some(Word::from(mask.bits())));
        words.extend(extra.iter().map(|&operand| Word::from(operand)));
        if op == Op::ImageWrite {
            self.effect(op, &words);
            return Ok(self.nothing());
        }
        // Sampling gives four lanes, even of a depth.
        let read = if is_sampled { self.vector_type(self.scalar(ty), 4) } else { ty };
        let result = self.op(op, read, &words);
        Ok(if self.lanes(ty) == 1 { self.lane(result, 0) } else { result })
    }

    /// The sizes of an image, and then the length of an array.
    fn image_sizes(&mut self, image: Val, level: Option<Val>, scalar: Ty) -> Result<Val> {
        let (kind, image) = (self.image_parts(image)?.0, self.plain_image(image));
        let level = level.unwrap_or_else(|| self.uint(0));
        if !self.is_int(scalar) || *self.shape(level.ty) != Shape::Int(32) {
            refuse!("the sizes and the level of an image are integers");
        }
        let ty = self.vector_type(scalar, kind.dimensions() + u32::from(kind.arrayed));
        Ok(match kind.multisampled || kind.dim == Dim::DimBuffer {
            true => self.op(Op::ImageQuerySize, ty, words![image]),
            false => self.op(Op::ImageQuerySizeLod, ty, words![image, level]),
        })
    }

    fn query_image(&mut self, op: Op, image: Val, ty: Ty) -> Result<Val> {
        let (kind, image) = (self.image_parts(image)?.0, self.plain_image(image));
        let fits = match op {
            Op::ImageQueryLevels => kind.dim != Dim::DimBuffer,
            Op::ImageQuerySamples => kind.dim == Dim::Dim2D && kind.multisampled,
            _ => true,
        };
        if !fits || !matches!(self.shape(ty), Shape::Int(_)) {
            refuse!("Op{op:?} does not take {} and give {}", self.describe(image.ty), self.describe(ty));
        }
        Ok(self.op(op, ty, words![image]))
    }

    /// What follows `get_image_`.
    fn image_property(&mut self, name: &str, site: &Site<'_>) -> Result<Option<Val>> {
        let [image] = site.args[..] else { return Ok(None) };
        let query = match name {
            "channel_order" => Some((Op::ImageQueryOrder, CHANNEL_ORDER_BASE)),
            "channel_data_type" => Some((Op::ImageQueryFormat, CHANNEL_TYPE_BASE)),
            "num_mip_levels" => Some((Op::ImageQueryLevels, 0)),
            "num_samples" => Some((Op::ImageQuerySamples, 0)),
            "width" | "height" | "depth" | "array_size" | "dim" => None,
            _ => return Ok(None),
        };
        if let Some((op, base)) = query {
            let result = self.query_image(op, image, site.ty)?;
            return Ok(Some(if base == 0 {
                result
            } else {
                self.binary_with(BinaryOp::Add, result, base.into())
            }));
        }
        let (kind, scalar) = (self.image_parts(image)?.0, self.scalar(site.ty));
        let sizes = self.image_sizes(image, None, scalar)?;
        Ok(Some(match (name, kind.dimensions()) {
            ("width", _) => self.lane(sizes, 0),
            ("height", 2..) => self.lane(sizes, 1),
            ("depth", 3) => self.lane(sizes, 2),
            ("array_size", lane) if kind.arrayed => self.lane(sizes, lane),
            ("dim", dimensions @ 2..) if self.lanes(site.ty) > 1 => {
                let lane =
                    |lane| if lane < dimensions { self.lane(sizes, lane) } else { self.int(scalar, 0) };
                let lanes: Vals = (0..dimensions.next_power_of_two()).map(lane).collect();
                let ty = self.vector_type(scalar, lanes.len() as u32);
                self.composite(ty, &lanes)?
            }
            _ => refuse!("{} has no {name}", self.describe(image.ty)),
        }))
    }
}
