//! The functions of OpenCL C's extensions that have an extension of SPIR-V. Where that is not allowed they are
//! imported, which is how drivers without it take them.

use rspirv::spirv::{MatrixMultiplyAccumulateOperands as Mma, Op, Scope};

use super::Site;
use crate::grammar;
use crate::write::Result;
use crate::write::builder::Builder;
use crate::write::code::Val;
use crate::write::constants::Vals;
use crate::write::items::Shape;
use crate::write::recognize::split_lanes;

/// Where an operand of the instruction comes from.
#[derive(Clone, Copy)]
enum Source {
    Argument(usize),
    /// The name gives it.
    Number(u32),
}

use Source::{Argument, Number};

/// The functions by the start of their names, and for each operand the argument that it is.
const PLAIN: [(&str, Op, &[usize]); 7] = [
    ("intel_convert_bfloat16", Op::ConvertFToBF16INTEL, &[0]),
    ("intel_convert_as_bfloat16", Op::ConvertBF16ToFINTEL, &[0]),
    ("intel_convert_tfloat32", Op::RoundFToTF32INTEL, &[0]),
    ("intel_sub_group_block_read", Op::SubgroupImageBlockReadINTEL, &[0, 1]),
    ("intel_sub_group_block_write", Op::SubgroupImageBlockWriteINTEL, &[0, 1, 2]),
    ("intel_sub_group_media_block_read", Op::SubgroupImageMediaBlockReadINTEL, &[3, 0, 1, 2]),
    ("intel_sub_group_media_block_write", Op::SubgroupImageMediaBlockWriteINTEL, &[4, 0, 1, 2, 3]),
];

/// What follows `intel_sub_group_2d_block_`. The sizes in the name come before these operands.
const BLOCKS: [(&str, Op, &[usize]); 5] = [
    ("read_transform_", Op::Subgroup2DBlockLoadTransformINTEL, &[0, 1, 2, 3, 4, 5]),
    ("read_transpose_", Op::Subgroup2DBlockLoadTransposeINTEL, &[0, 1, 2, 3, 4, 5]),
    ("read_", Op::Subgroup2DBlockLoadINTEL, &[0, 1, 2, 3, 4, 5]),
    ("write_", Op::Subgroup2DBlockStoreINTEL, &[5, 0, 1, 2, 3, 4]),
    ("prefetch_", Op::Subgroup2DBlockPrefetchINTEL, &[0, 1, 2, 3, 4]),
];

/// The elements of matrix A in the name of a multiply-add. The flags of matrix B are the next higher bits.
const ELEMENTS: [(&str, Mma); 7] = [
    ("i8", Mma::MATRIX_A_PACKED_INT8_INTEL.union(Mma::MATRIX_A_SIGNED_COMPONENTS_INTEL)),
    ("u8", Mma::MATRIX_A_PACKED_INT8_INTEL),
    ("i4", Mma::MATRIX_A_PACKED_INT4_INTEL.union(Mma::MATRIX_A_SIGNED_COMPONENTS_INTEL)),
    ("u4", Mma::MATRIX_A_PACKED_INT4_INTEL),
    ("f16", Mma::MATRIX_A_PACKED_FLOAT16_INTEL),
    ("bf16", Mma::MATRIX_A_PACKED_B_FLOAT16_INTEL),
    ("tf32", Mma::MATRIX_ATF32INTEL),
];

type Plan = (Op, Vec<Source>);

fn arguments(positions: &[usize]) -> impl Iterator<Item = Source> {
    positions.iter().map(|&position| Argument(position))
}

fn plain(name: &str) -> Option<Plan> {
    let &(_, op, positions) = PLAIN.iter().find(|entry| name.starts_with(entry.0))?;
    Some((op, arguments(positions).collect()))
}

/// `clock_read_device`, `clock_read_hilo_sub_group` and their like.
fn clock(name: &str) -> Option<Plan> {
    let scope = match name.strip_prefix("clock_read_")?.trim_start_matches("hilo_") {
        "device" => Scope::Device,
        "work_group" => Scope::Workgroup,
        "sub_group" => Scope::Subgroup,
        _ => return None,
    };
    Some((Op::ReadClockKHR, vec![Number(scope as u32)]))
}

/// `intel_sub_group_block_prefetch_us4`: the instruction takes the bytes of each work-item.
fn prefetch(name: &str) -> Option<Plan> {
    let (element, rest) = name.strip_prefix("intel_sub_group_block_prefetch_u")?.split_at_checked(1)?;
    let (lanes, "") = split_lanes(rest)? else { return None };
    Some((Op::SubgroupBlockPrefetchINTEL, vec![Argument(0), Number(lanes << "csil".find(element)?)]))
}

/// `intel_sub_group_2d_block_read_16b_8r16x2c`: two blocks of 8 rows of 16 elements, each of 16 bits.
fn block(name: &str) -> Option<Plan> {
    let name = name.strip_prefix("intel_sub_group_2d_block_")?;
    let (shape, &(_, op, positions)) =
        BLOCKS.iter().find_map(|entry| Some((name.strip_prefix(entry.0)?, entry)))?;
    let (bits, rest) = shape.split_once("b_")?;
    let (rows, rest) = rest.split_once('r')?;
    let (columns, count) = rest.strip_suffix('c')?.split_once('x')?;
    let sizes =
        [bits.parse::<u32>().ok()? / 8, columns.parse().ok()?, rows.parse().ok()?, count.parse().ok()?];
    Some((op, sizes.map(Number).into_iter().chain(arguments(positions)).collect()))
}

/// `intel_sub_group_bf16_bf16_matrix_mad_k16`. An accumulator of 16-bit integers holds `bfloat`.
fn multiply_add(name: &str, sums_shorts: bool) -> Option<Plan> {
    let (elements, depth) = name.strip_prefix("intel_sub_group_")?.split_once("_matrix_mad_k")?;
    let (a, b) = elements.split_once('_')?;
    let flags = |name| ELEMENTS.iter().find(|entry| entry.0 == name).map(|entry| entry.1.bits());
    let sums = Mma::MATRIX_CB_FLOAT16_INTEL | Mma::MATRIX_RESULT_B_FLOAT16_INTEL;
    let flags = flags(a)? | flags(b)? << 1 | if sums_shorts { sums.bits() } else { 0 };
    let operands = vec![Number(depth.parse().ok()?), Argument(0), Argument(1), Argument(2), Number(flags)];
    Some((Op::SubgroupMatrixMultiplyAccumulateINTEL, operands))
}

impl Builder<'_> {
    pub(super) fn vendor_builtin(&mut self, name: &str, site: &mut Site<'_>) -> Result<Option<Val>> {
        let sums_shorts = *self.lane_shape(site.ty) == Shape::Int(16);
        let plan = [plain, clock, prefetch, block].iter().find_map(|family| family(name));
        let Some((op, sources)) = plan.or_else(|| multiply_add(name, sums_shorts)) else { return Ok(None) };
        // The block accesses of buffers have the same names as those of images, and one argument less.
        let count = sources.iter().filter(|source| matches!(source, Argument(_))).count();
        if count != site.args.len()
            || !grammar::instruction(op).capabilities.iter().all(|&each| self.try_capability(each))
        {
            return Ok(None);
        }
        let operand = |source| match source {
            Argument(position) => site.args[position],
            Number(number) => self.uint(number),
        };
        let operands: Vals = sources.into_iter().map(operand).collect();
        self.checked(op, site.ty, &operands).map(Some)
    }
}
