//! Names the variables as they are used, spells operands, and declares what was named.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use super::Emitter;
use crate::error::{Result, unsupported};
use crate::kernel::Input;
use crate::mir::{Alu, Class, Fixed, Function, GRF_BYTES, Reg, Shape, Src, Ty, View};

/// The inputs must leave the kernel some of its 128 registers.
const MAX_INPUT_BYTES: u32 = 64 * GRF_BYTES;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Variable {
    Fixed(Fixed),
    /// A variable of the function with this index.
    Local(usize, Reg),
    /// For the inside of one operation.
    Scratch(usize),
}

impl Variable {
    fn name(self, shape: Shape) -> String {
        let letter = match shape.class {
            Class::Flag { .. } => "P",
            Class::Payload => "AP",
            Class::Uniform => "U",
            Class::Varying => "V",
        };
        match self {
            Self::Local(function, reg) => format!("{letter}{function}_{reg}"),
            Self::Scratch(index) => format!("{letter}T{index}"),
            Self::Fixed(Fixed::LocalId(dimension)) => format!("LID_{}", ["X", "Y", "Z"][dimension]),
            Self::Fixed(Fixed::Argument(position)) => format!("ARG{position}"),
            Self::Fixed(Fixed::GlobalOffset) => "GLOBAL_OFFSET".into(),
            Self::Fixed(Fixed::LocalSize) => "LOCAL_SIZE".into(),
            Self::Fixed(Fixed::EnqueuedLocalSize) => "ENQUEUED_LOCAL_SIZE".into(),
            Self::Fixed(Fixed::GlobalSize) => "GLOBAL_SIZE".into(),
            Self::Fixed(Fixed::GroupCount) => "GROUP_COUNT".into(),
            Self::Fixed(Fixed::WorkDim) => "WORK_DIM".into(),
            Self::Fixed(Fixed::Private) => "PRIVATE".into(),
            Self::Fixed(Fixed::Globals) => "GLOBALS".into(),
            Self::Fixed(Fixed::Printf) => "PRINTF".into(),
            Self::Fixed(Fixed::Strings) => "STRINGS".into(),
            Self::Fixed(Fixed::Array(index)) => format!("ARRAY{index}"),
            Self::Fixed(Fixed::Lane) => "LANE".into(),
            Self::Fixed(Fixed::Predefined(name)) => name.into(),
            Self::Fixed(Fixed::Passed(routine, part)) => format!("PASSED{routine}_{part}"),
        }
    }
}

/// A variable and its shape.
pub(super) type Held = (Variable, Shape);

struct Declared {
    shape: Shape,
    /// Whether a message reads or writes it, so that it must start a register.
    is_raw: bool,
    /// The other types and starts under which it is used.
    aliases: BTreeSet<(Ty, u32)>,
}

pub(super) struct Variables {
    lanes: u32,
    declared: BTreeMap<Variable, Declared>,
    scratch: usize,
    addresses: usize,
}

pub(super) fn lower_case(word: impl std::fmt::Debug) -> String {
    format!("{word:?}").to_lowercase()
}

pub(super) fn mnemonic(alu: Alu) -> String {
    if alu == Alu::MovSat { "mov.sat".into() } else { lower_case(alu) }
}

pub(super) fn type_name(ty: Ty) -> String {
    lower_case(if ty == Ty::BfBits { Ty::Uw } else { ty })
}

fn alias_name(name: &str, ty: Ty, offset: u32) -> String {
    format!("{name}_{}{}", lower_case(ty), if offset == 0 { String::new() } else { offset.to_string() })
}

impl Variables {
    pub fn new(lanes: u32) -> Self {
        Self { lanes, declared: BTreeMap::new(), scratch: 0, addresses: 0 }
    }
    pub fn has(&self, fixed: Fixed) -> bool {
        self.declared.contains_key(&Variable::Fixed(fixed))
    }

    /// A driver learns of the arguments from the inputs, and fetches the local ids only before some other input.
    pub fn name_all_arguments(&mut self, kernel: &Function) {
        for (fixed, &shape) in kernel.fixed.iter().zip(&kernel.shapes) {
            if let Some(argument @ Fixed::Argument(_)) = *fixed {
                self.name((Variable::Fixed(argument), shape), shape.ty, 0, false);
            }
        }
        self.name((Variable::Fixed(Fixed::WorkDim), Shape::scalar(Class::Uniform, Ty::D)), Ty::D, 0, false);
    }

    pub fn scratch(&mut self, shape: Shape) -> Held {
        self.scratch += 1;
        (Variable::Scratch(self.scratch), shape)
    }

    pub fn address_register(&mut self) -> String {
        self.addresses += 1;
        format!("A{}", self.addresses)
    }

    /// The name under which a variable has this type and starts at this byte.
    pub fn name(&mut self, (variable, shape): Held, ty: Ty, offset: u32, is_raw: bool) -> String {
        let declared =
            self.declared.entry(variable).or_insert(Declared { shape, is_raw, aliases: BTreeSet::new() });
        declared.is_raw |= is_raw;
        let name = variable.name(shape);
        if (ty, offset) == (shape.ty, 0) {
            return name;
        }
        declared.aliases.insert((ty, offset));
        alias_name(&name, ty, offset)
    }

    fn element(&mut self, held: Held, ty: Ty, offset: u32) -> String {
        format!(
            "{}({},{})",
            self.name(held, ty, 0, false),
            offset / GRF_BYTES,
            offset % GRF_BYTES / ty.bytes()
        )
    }

    pub fn destination(&mut self, held: Held, ty: Ty, offset: u32, stride: u32) -> String {
        format!("{}<{stride}>", self.element(held, ty, offset))
    }

    pub fn source(&mut self, held: Held, ty: Ty, offset: u32, stride: u32) -> String {
        format!("{}<{stride};1,0>", self.element(held, ty, offset))
    }

    /// Writes the declarations, and lays the inputs out: a register for each local id, and then the rest.
    pub fn declare(&self, text: &mut String, is_for_binary: bool) -> Result<Vec<Input>> {
        let local_ids = (0..3)
            .filter(|&dimension| self.has(Fixed::LocalId(dimension)))
            .max()
            .map_or(0, |last| last as u32 + 1);
        let (mut inputs, mut end) = (Vec::new(), (1 + local_ids) * GRF_BYTES);
        for (&variable, declared) in &self.declared {
            let (name, shape) = (variable.name(declared.shape), declared.shape);
            let bytes = shape.bytes(self.lanes);
            let alignment =
                if declared.is_raw { GRF_BYTES } else { bytes.next_power_of_two().min(GRF_BYTES) };
            match variable {
                Variable::Fixed(Fixed::Predefined(_)) => continue,
                Variable::Fixed(Fixed::Globals | Fixed::Strings) if is_for_binary => {}
                Variable::Fixed(Fixed::Lane | Fixed::Array(_) | Fixed::Passed(..))
                | Variable::Local(..)
                | Variable::Scratch(_) => {}
                Variable::Fixed(Fixed::LocalId(dimension)) => {
                    inputs.push(Input {
                        name: name.clone(),
                        offset: (1 + dimension as u32) * GRF_BYTES,
                        size: bytes,
                    });
                }
                Variable::Fixed(_) => {
                    inputs.push(Input {
                        name: name.clone(),
                        offset: end.next_multiple_of(alignment),
                        size: bytes,
                    });
                    end = end.next_multiple_of(alignment) + bytes;
                }
            }
            if let Class::Flag { .. } = shape.class {
                _ = writeln!(text, ".decl {name} v_type=P num_elts={}", self.lanes);
                continue;
            }
            let align =
                ["byte", "word", "dword", "qword", "oword", "hword", "GRF"][alignment.ilog2() as usize];
            let mut declare = |name: &str, ty: Ty, offset: u32, tail: &str| {
                let count = (bytes - offset) / ty.bytes();
                _ = writeln!(
                    text,
                    ".decl {name} v_type=G type={} num_elts={count} align={align}{tail}",
                    type_name(ty)
                );
            };
            declare(&name, shape.ty, 0, "");
            for &(ty, offset) in &declared.aliases {
                declare(&alias_name(&name, ty, offset), ty, offset, &format!(" alias=<{name}, {offset}>"));
            }
        }
        if end > MAX_INPUT_BYTES {
            return unsupported(format_args!("a kernel whose inputs take more than {MAX_INPUT_BYTES} bytes"));
        }
        (1..=self.addresses).for_each(|index| _ = writeln!(text, ".decl A{index} v_type=A num_elts=16"));
        inputs.iter().for_each(|Input { name, offset, size }| {
            _ = writeln!(text, ".input {name} offset={offset} size={size}")
        });
        if local_ids > 0 {
            _ = writeln!(text, ".kernel_attr PerThreadInputSize={}", local_ids * GRF_BYTES);
        }
        Ok(inputs)
    }
}

impl Emitter<'_> {
    /// The variable of a value.
    pub(super) fn held(&self, value: Reg) -> Held {
        let (function, reg) = (&self.code.function, self.code.variables[value]);
        let shape = Shape {
            components: function.shapes[reg].components << u32::from(self.layout.is_spread(value)),
            ..function.shapes[reg]
        };
        (function.fixed[reg].map_or(Variable::Local(self.index, reg), Variable::Fixed), shape)
    }

    /// All of a result of one component, or a flag.
    pub(super) fn result(&mut self, value: Reg) -> String {
        let (target, (offset, stride)) = self.layout.target(value);
        let (held, shape) = (self.held(target), self.code.function.shapes[value]);
        match shape.class {
            Class::Flag { .. } => self.variables.name(held, shape.ty, 0, false),
            _ => self.variables.destination(held, shape.ty, offset, stride),
        }
    }

    pub(super) fn source(&mut self, src: Src) -> String {
        let View { reg, offset, stride, ty, is_negated, is_absolute } = match src {
            Src::Undefined(ty) => return self.source(Src::Imm(0, ty)),
            // No instruction has room for a byte.
            Src::Imm(_, ty @ (Ty::B | Ty::Ub)) => {
                return self.source(Src::int(src.constant().unwrap_or(0), Ty::int(2, ty.is_signed())));
            }
            Src::Imm(bits, ty) => return format!("{bits:#x}:{}", type_name(ty)),
            Src::View(view) => view,
        };
        let held = self.held(reg);
        if let Class::Flag { .. } = held.1.class {
            return self.variables.name(held, ty, 0, false);
        }
        let stride = stride << u32::from(self.layout.is_spread(reg));
        let modifier = [["", "(abs)"], ["(-)", "(-abs)"]][usize::from(is_negated)][usize::from(is_absolute)];
        format!("{modifier}{}", self.variables.source(held, ty, offset, stride))
    }

    /// An operand of a message, which starts a register.
    pub(super) fn raw(&mut self, src: Option<Src>) -> String {
        let view = src.and_then(Src::view);
        view.map_or("%null".into(), |view| {
            self.variables.name(self.held(view.reg), view.ty, view.offset, true)
        })
    }

    /// What stands before an instruction that depends on a flag.
    pub(super) fn guard(&mut self, flag: Src) -> String {
        let not = if flag.view().is_some_and(|view| view.is_negated) { "!" } else { "" };
        format!("({not}{}) ", self.source(flag))
    }
}
