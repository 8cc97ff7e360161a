//! The work-item functions. Ids have 32 bits.

use attrium_ir::{BinaryOp, InstId, Value};

use super::values::element;
use super::{Lowering, Parts};
use crate::error::Result;
use crate::mir::{Alu, Builder, Class, Fixed, GRF_BYTES, Shape, Src, Ty};

impl Builder {
    /// One of vISA's own variables, as a dword.
    pub(super) fn predefined(&mut self, name: &'static str) -> Src {
        let variable = self.fixed(Fixed::Predefined(name), Shape::scalar(Class::Uniform, Ty::Ud));
        self.alu(Alu::Mov, Ty::D, &[variable])
    }

    fn words(&mut self, fixed: Fixed) -> Src {
        // In the other half of an input's register, a value would have to wait until that input has been fetched.
        let components = if fixed == Fixed::Lane { 1 } else { GRF_BYTES / 2 / self.lanes() };
        let words = self.fixed(fixed, Shape { class: Class::Varying, ty: Ty::Uw, components });
        self.alu(Alu::Mov, Ty::D, &[words])
    }

    pub(super) fn lane(&mut self) -> Src {
        self.words(Fixed::Lane)
    }

    fn extent(&mut self, fixed: Fixed, dimension: usize) -> Src {
        let first = self.fixed(fixed, Shape { class: Class::Uniform, ty: Ty::D, components: 3 });
        self.components(first, Ty::D, 3)[dimension]
    }

    /// A work-item function of one dimension, as a dword.
    pub(super) fn in_dimension(&mut self, name: &str, dimension: usize) -> Option<Src> {
        let size = self.extent(self.enqueued_size(), dimension);
        Some(match name {
            "local_id" => self.words(Fixed::LocalId(dimension)),
            "group_id" => self.predefined(["%group_id_x", "%group_id_y", "%group_id_z"][dimension]),
            "local_size" => self.extent(Fixed::LocalSize, dimension),
            "enqueued_local_size" => size,
            "num_groups" => self.extent(Fixed::GroupCount, dimension),
            "global_offset" => self.extent(Fixed::GlobalOffset, dimension),
            "global_size" if self.has_partial_groups => self.extent(Fixed::GlobalSize, dimension),
            "global_size" => {
                let groups = self.extent(Fixed::GroupCount, dimension);
                self.alu(Alu::Mul, Ty::D, &[groups, size.cast(Ty::Uw)])
            }
            "global_id" => {
                let [group, offset, local] =
                    ["group_id", "global_offset", "local_id"].map(|part| self.in_dimension(part, dimension));
                let start = self.alu(Alu::Mad, Ty::D, &[group?, size.cast(Ty::Uw), offset?]);
                self.add(local?, start)
            }
            _ => return None,
        })
    }

    /// The input with the size that was asked for, which all groups but the last have.
    fn enqueued_size(&self) -> Fixed {
        if self.has_partial_groups { Fixed::EnqueuedLocalSize } else { Fixed::LocalSize }
    }

    pub(super) fn group_size(&mut self) -> Src {
        self.volume(Fixed::LocalSize)
    }

    fn volume(&mut self, sizes: Fixed) -> Src {
        let [x, y, z] = [0, 1, 2].map(|dimension| self.extent(sizes, dimension));
        // A group's size fits a word, and a product with a word is one instruction.
        [y, z].into_iter().fold(x, |product, size| self.alu(Alu::Mul, Ty::D, &[product, size.cast(Ty::Uw)]))
    }

    /// A work-item function without arguments, as a dword.
    pub(super) fn overall(&mut self, name: &str) -> Option<Src> {
        let lanes = Src::int(self.lanes().into(), Ty::D);
        let group_size =
            self.volume(if name.starts_with("enqueued") { self.enqueued_size() } else { Fixed::LocalSize });
        Some(match name {
            "work_dim" => self.fixed(Fixed::WorkDim, Shape::scalar(Class::Uniform, Ty::D)),
            "sub_group_local_id" => self.lane(),
            "max_sub_group_size" => lanes,
            "sub_group_id" => {
                let header = self.fixed(
                    Fixed::Predefined("%r0"),
                    Shape { class: Class::Uniform, ty: Ty::Ud, components: 8 },
                );
                self.alu(Alu::And, Ty::D, &[self.components(header, Ty::Ud, 3)[2], Src::Imm(0xff, Ty::Ud)])
            }
            "sub_group_size" => {
                let index = self.overall("sub_group_id")?;
                let before = self.multiply(index, lanes);
                let rest = self.subtract(group_size, before);
                self.alu(Alu::Min, Ty::D, &[rest, lanes])
            }
            "num_sub_groups" | "enqueued_num_sub_groups" => {
                let rounded = self.add(group_size, Src::int((self.lanes() - 1).into(), Ty::D));
                self.binary(BinaryOp::LShr, 32, rounded, Src::int(self.lanes().ilog2().into(), Ty::D))
            }
            "local_linear_id" | "global_linear_id" => {
                let scope = name.strip_suffix("linear_id")?;
                let mut linear = Src::Imm(0, Ty::D);
                for dimension in (0..3).rev() {
                    let [size, mut id] = [
                        self.in_dimension(&format!("{scope}size"), dimension)?,
                        self.in_dimension(&format!("{scope}id"), dimension)?,
                    ];
                    if let Some(offset) = self.in_dimension(&format!("{scope}offset"), dimension) {
                        id = self.subtract(id, offset);
                    }
                    let scaled = self.multiply(linear, size);
                    linear = self.add(scaled, id);
                }
                linear
            }
            _ => return None,
        })
    }
}

impl Lowering<'_, '_> {
    pub(super) fn work_item(&mut self, inst: InstId, name: &str, args: &[Value]) -> Result<Option<Parts>> {
        let id = match *args {
            [] => self.b.overall(name),
            [dimension] => {
                let dimension = self.integer_as(dimension, Ty::Ud)?;
                let beyond = Src::Imm((name.ends_with("size") || name == "num_groups").into(), Ty::D);
                let all: Option<Parts> =
                    (0..3).map(|dimension| self.b.in_dimension(name, dimension)).collect();
                let is_required =
                    name == "enqueued_local_size" || name == "local_size" && !self.b.has_partial_groups;
                let sizes = self.cx.modes.group_size.filter(|_| is_required);
                let all = sizes.map(|sizes| sizes.map(|size| Src::int(size.into(), Ty::D)).into()).or(all);
                all.map(|all| match dimension.constant() {
                    Some(_) => self.b.pick(&all, dimension, beyond),
                    None => self.b.element_at(&[&all[..], &[beyond]].concat(), dimension, false),
                })
            }
            _ => None,
        };
        let bits = element(self.cx.module, self.body[inst].ty)?.bits;
        Ok(id.map(|id| vec![self.b.resize(id, 32, bits, false)]))
    }
}
