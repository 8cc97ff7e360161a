//! Reads a kernel's text: its declarations, labels and instructions.

use rustc_hash::FxHashMap;

use super::instruction::{Action, Instruction};
use super::operand::{Declarations, Span, Type, Variable, number};
use super::storage::{Bytes, Cell};
use super::{Error, Flow, require};
use crate::block::REGISTER;
use crate::launch::{Argument, LANES, Launch};

/// The variables that every kernel has, and their dwords. The control register lies at offset 0.
const PREDEFINED: [(&str, usize); 6] =
    [("%cr0", 1), ("%r0", 16), ("%group_id_x", 1), ("%group_id_y", 1), ("%group_id_z", 1), ("%hw_id", 1)];

/// A variable that has a value from the start.
pub struct Input<'t> {
    pub name: &'t str,
    pub span: Span,
    pub line: usize,
}

#[derive(Default)]
pub struct Program<'t> {
    pub text: &'t str,
    pub instructions: Vec<Instruction<'t>>,
    /// The instruction that each label stands before.
    pub labels: FxHashMap<&'t str, usize>,
    /// Where the kernel and each subroutine begin.
    pub functions: Vec<usize>,
    pub declared: Declarations<'t>,
    pub inputs: Vec<Input<'t>>,
    /// Where each input starts and ends among the registers that a thread is handed.
    input_places: Vec<(usize, usize)>,
    pub local_bytes: usize,
    pub private_bytes: usize,
    globals: Vec<u8>,
    /// The places in `globals` that hold an offset into it, which stands for an address.
    addresses: Vec<usize>,
    pub strings: Vec<u8>,
    /// What the comments say that a launch must have.
    arguments: Option<&'t str>,
    local_size: Option<&'t str>,
}

/// The name of the kernel that begins on this line.
pub fn kernel_name(line: &str) -> Option<&str> {
    line.trim().strip_prefix(".kernel ").map(|name| name.trim().trim_matches('"'))
}

fn hexadecimal(digits: &str) -> Flow<Vec<u8>> {
    let byte = |at| digits.get(at..at + 2).and_then(|pair| u8::from_str_radix(pair, 16).ok());
    (0..digits.len()).step_by(2).map(|at| byte(at).ok_or_else(|| "these are no bytes".into())).collect()
}

/// The value after `key=`.
fn property<'t>(line: &'t str, key: &str) -> Flow<&'t str> {
    let mut values =
        line.split_ascii_whitespace().filter_map(|word| word.strip_prefix(key)?.strip_prefix('='));
    values.next().ok_or_else(|| format!("{key} is missing"))
}

impl<'t> Program<'t> {
    /// Reads what stands before all kernels, and then the one called `kernel`.
    pub fn parse(text: &'t str, kernel: &str) -> Result<Self, Error> {
        let mut program = Self { text, ..Self::default() };
        program.declared.lanes = LANES;
        for (name, dwords) in PREDEFINED {
            let span = program.reserve(4 * dwords);
            program.declared.variables.insert(name, Variable::General(Type::DWORD, span));
            program.inputs.push(Input { name, span, line: 0 });
        }
        let mut is_wanted = true;
        for (index, line) in text.lines().enumerate() {
            is_wanted = kernel_name(line).map_or(is_wanted, |name| name == kernel);
            if is_wanted {
                program.line(index, line).map_err(|why| Error::at(text, index, why))?;
            }
        }
        if program.functions.first() != Some(&0) || program.instructions.is_empty() {
            return Err(Error::at(
                text,
                0,
                format!("there is no kernel `{kernel}` that begins with a function"),
            ));
        }
        for (at, instruction) in program.instructions.iter().enumerate() {
            program
                .check_target(at, &instruction.action)
                .map_err(|why| Error::at(text, instruction.line, why))?;
        }
        Ok(program)
    }

    /// The program's variables, once they are loaded at `base`.
    pub fn initial_globals(&self, base: u64) -> Bytes {
        let mut bytes = Bytes::of(&self.globals);
        for &at in &self.addresses {
            bytes.set(at, 8, Cell::new(bytes.get(at, 8).bits.wrapping_add(base)));
        }
        bytes
    }

    pub fn admits(&self, launch: &Launch) -> Flow {
        let fits = |(kind, given): (&str, &Argument)| match given {
            Argument::Buffer(_) => kind == "buffer",
            Argument::Local(_) => kind == "local",
            Argument::Value(bytes) => {
                // A vector of three may come with its padding.
                let size = kind.strip_prefix("value:").and_then(|size| size.parse::<usize>().ok());
                size.is_some_and(|size| size == bytes.len() || size % 3 == 0 && size / 3 * 4 == bytes.len())
            }
        };
        if let Some(kinds) = self.arguments {
            let each = || kinds.split_whitespace();
            let are_right =
                each().count() == launch.arguments.len() && each().zip(&launch.arguments).all(fits);
            require(are_right, &format!("the kernel's arguments must be, with sizes in bytes: {kinds}"))?;
        }
        let [x, y, z] = launch.local;
        let other = self.local_size.filter(|&sizes| sizes != format!("{x},{y},{z}"));
        other.map_or(Ok(()), |sizes| Err(format!("the kernel's local size must be {sizes}")))
    }

    fn check_target(&self, at: usize, action: &Action) -> Flow {
        let (Action::Goto(label) | Action::Jump(label) | Action::Call(label)) = action else { return Ok(()) };
        let target = *self.labels.get(label).ok_or("no such label")?;
        let function = |at: usize| self.functions.partition_point(|&start| start <= at);
        require(target < self.instructions.len(), "no instruction follows the label")?;
        match action {
            Action::Call(_) => require(self.functions[1..].contains(&target), "the label is no subroutine"),
            _ => require(function(target) == function(at), "the label is in another function"),
        }
    }

    fn reserve(&mut self, len: usize) -> Span {
        let start = self.declared.register_bytes;
        self.declared.register_bytes += len.next_multiple_of(REGISTER);
        Span { start, len }
    }

    fn comment(&mut self, comment: &'t str) -> Flow {
        match comment.split_once(':').map(|(label, rest)| (label.trim(), rest.trim())) {
            Some(("arguments", kinds)) => self.arguments = Some(kinds),
            Some(("local-size", sizes)) => self.local_size = Some(sizes),
            Some(("private-bytes", size)) => self.private_bytes = number(size)?,
            Some(("globals", digits)) => self.globals.extend(hexadecimal(digits)?),
            Some(("strings", digits)) => self.strings.extend(hexadecimal(digits)?),
            Some(("address-in-globals", offset)) => {
                let at = offset.parse().ok().filter(|&at: &usize| at.saturating_add(8) <= self.globals.len());
                self.addresses.push(at.ok_or("the globals have no such place")?);
            }
            _ => {}
        }
        Ok(())
    }

    fn line(&mut self, index: usize, line: &'t str) -> Flow {
        let (code, comment) = line.split_once("//").unwrap_or((line, ""));
        let code = code.trim();
        let (first, rest) = code.split_once(' ').unwrap_or((code, ""));
        let name = rest.split(' ').next().unwrap_or_default();
        match first {
            "" => self.comment(comment)?,
            ".version" | ".kernel" => {}
            ".decl" => self.declare(name, rest)?,
            ".input" => self.input(index, name, rest)?,
            ".function" => self.functions.push(self.instructions.len()),
            ".kernel_attr" => match rest.split_once('=') {
                Some(("SLMSize", kilobytes)) => self.local_bytes = 1024 * number(kilobytes)?,
                Some(("SimdSize", lanes)) => {
                    self.declared.lanes = number(lanes)?;
                    require(matches!(self.declared.lanes, 16 | 32), "only SIMD16 and SIMD32 are simulated")?;
                }
                _ => {}
            },
            _ => match code.strip_suffix(':') {
                Some(label) => {
                    require(
                        self.labels.insert(label, self.instructions.len()).is_none(),
                        "a second such label",
                    )?;
                }
                None => self.instructions.push(self.declared.instruction(index, code)?),
            },
        }
        Ok(())
    }

    fn declare(&mut self, name: &'t str, line: &str) -> Flow {
        let count = number(property(line, "num_elts")?)?;
        let variable = match property(line, "v_type")? {
            "G" => {
                let ty = Type::named(property(line, "type")?)?;
                let len = count * ty.size;
                require(len <= 128 * REGISTER, "the variable is larger than the register file")?;
                let alias =
                    line.split_once("alias=<").and_then(|(_, rest)| rest.split_once('>')?.0.split_once(','));
                Variable::General(
                    ty,
                    match alias {
                        Some((base, offset)) => {
                            let (base, offset) = (self.declared.general(base)?.1, number(offset)?);
                            require(offset.is_multiple_of(ty.size), "the alias is misaligned")?;
                            require(offset + len <= base.len, "the alias is out of bounds")?;
                            Span { start: base.start + offset, len }
                        }
                        None => self.reserve(len),
                    },
                )
            }
            "P" => {
                self.declared.predicate_count += 1;
                Variable::Predicate(Span { start: self.declared.predicate_count - 1, len: count })
            }
            "A" => {
                self.declared.address_count += count;
                Variable::Address(Span { start: self.declared.address_count - count, len: count })
            }
            // No instruction here takes a sampler or a surface.
            "S" | "T" => return Ok(()),
            _ => return Err("no such kind of variable".into()),
        };
        require(self.declared.variables.insert(name, variable).is_none(), "a second such variable")
    }

    fn input(&mut self, line: usize, name: &'t str, text: &str) -> Flow {
        let (ty, span) = self.declared.general(name)?;
        let (offset, size) = (number(property(text, "offset")?)?, number(property(text, "size")?)?);
        require(size == span.len, "the input and its variable differ in size")?;
        require(offset.is_multiple_of(ty.size), "the input is misaligned")?;
        let is_free = self.input_places.iter().all(|&(start, end)| end <= offset || offset + size <= start);
        require(is_free && offset >= REGISTER, "the input overlaps another")?;
        self.input_places.push((offset, offset + size));
        self.inputs.push(Input { name, span, line });
        Ok(())
    }
}
