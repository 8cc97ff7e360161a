//! Loads, stores and atomics with an address for each channel, and transposed ones with one in all.

use crate::block::REGISTER;
use crate::launch::LANES;
use crate::number::{Format, signed, truncate};
use crate::visa::channels::Channels;
use crate::visa::operand::{Declarations, Span, bracketed, integer, number};
use crate::visa::registers::{Registers, each};
use crate::visa::storage::{Cell, Memory};
use crate::visa::{Flow, require};

/// The new contents of memory, from the old and two operands of some width.
type Update = fn([u64; 3], u32) -> u64;

#[derive(Clone, Copy)]
enum Kind {
    Load,
    Store,
    /// With `true` if the old contents do not matter.
    Atomic(Update, bool),
}

/// How data lies in memory and in registers.
#[derive(Clone, Copy)]
struct Layout {
    in_memory: usize,
    in_register: usize,
    components: usize,
    /// The bytes from one component to the next, in registers.
    stride: usize,
    transposed: bool,
}

pub struct Scattered {
    kind: Kind,
    is_local: bool,
    layout: Layout,
    addresses: Span,
    address_size: usize,
    displacement: u64,
    data: Option<Span>,
    sources: [Option<Span>; 2],
}

fn on_floats([a, b, _]: [u64; 3], width: u32, rule: fn(f64, f64) -> f64) -> u64 {
    let format = if width == 16 {
        Format::Half
    } else if width == 32 {
        Format::Float
    } else {
        Format::Double
    };
    format.encode(rule(format.decode(a), format.decode(b)))
}

/// An atomic operation, and how many operands it has.
fn atomic(name: &str) -> Flow<(Kind, usize)> {
    let (operands, update): (usize, Update) = match name {
        "load" => (0, |x, _| x[0]),
        "iinc" | "inc" => (0, |x, _| x[0].wrapping_add(1)),
        "idec" | "dec" => (0, |x, _| x[0].wrapping_sub(1)),
        "store" => (1, |x, _| x[1]),
        "iadd" | "add" => (1, |x, _| x[0].wrapping_add(x[1])),
        "isub" | "sub" => (1, |x, _| x[0].wrapping_sub(x[1])),
        "smin" => (1, |x, width| signed(x[0], width).min(signed(x[1], width)) as u64),
        "smax" => (1, |x, width| signed(x[0], width).max(signed(x[1], width)) as u64),
        "umin" => (1, |x, _| x[0].min(x[1])),
        "umax" => (1, |x, _| x[0].max(x[1])),
        "and" => (1, |x, _| x[0] & x[1]),
        "or" => (1, |x, _| x[0] | x[1]),
        "xor" => (1, |x, _| x[0] ^ x[1]),
        "fadd" => (1, |x, width| on_floats(x, width, |a, b| a + b)),
        "fsub" => (1, |x, width| on_floats(x, width, |a, b| a - b)),
        "fmin" => (1, |x, width| on_floats(x, width, f64::min)),
        "fmax" => (1, |x, width| on_floats(x, width, f64::max)),
        "icas" => (2, |[old, expected, new], _| if old == expected { new } else { old }),
        _ => return Err("no such atomic operation".into()),
    };
    Ok((Kind::Atomic(update, name == "store"), operands))
}

impl Layout {
    /// Such as `d32`, `d8c32`, `d64x4` or `d32x16t`.
    fn parse(text: &str, channels: usize) -> Flow<Self> {
        let (text, transposed) = text.strip_suffix('t').map_or((text, false), |text| (text, true));
        let (size, components) = text.split_once('x').unwrap_or((text, "1"));
        let components = number(components)?;
        let (in_memory, in_register) = match size {
            "d8c32" | "d8u32" if components == 1 && !transposed => (1, 4),
            "d16c32" | "d16u32" if components == 1 && !transposed => (2, 4),
            "d32" => (4, 4),
            "d64" => (8, 8),
            _ => return Err("no such size of data".into()),
        };
        let stride = if transposed { in_register } else { in_register * channels.max(LANES) };
        let legal = matches!(components, 1..=4 | 8) || transposed && matches!(components, 16 | 32 | 64);
        require(legal && components * stride <= 8 * REGISTER, "a message cannot have so many components")?;
        require(!transposed || channels == 1, "a transposed message has one channel")?;
        Ok(Self { in_memory, in_register, components, stride, transposed })
    }

    fn bytes(self, channels: usize) -> usize {
        (self.components - 1) * self.stride + channels * self.in_register
    }
}

impl Declarations<'_> {
    pub(super) fn scattered(
        &self,
        mnemonic: &[&str],
        operands: &[&str],
        channels: Channels,
    ) -> Flow<Scattered> {
        let ((kind, count), data, address, sources) = match (mnemonic[0], operands) {
            ("lsc_load", &[data, address]) => ((Kind::Load, 0), data, address, ["%null"; 2]),
            ("lsc_store", &[address, data]) => ((Kind::Store, 0), data, address, ["%null"; 2]),
            (name, &[data, address, first, second]) => {
                (atomic(name.trim_start_matches("lsc_atomic_"))?, data, address, [first, second])
            }
            _ => return Err("no such instruction".into()),
        };
        let (data, layout) = data.split_once(':').ok_or("the size of the data is missing")?;
        let layout = Layout::parse(layout, channels.count)?;
        let (is_local, address_size, address) = match (mnemonic.get(1), bracketed(address, '[', ']')?) {
            (Some(&"ugm"), ("flat", address, ":a64")) => (false, 8, address),
            (Some(&"slm"), ("flat", address, ":a32")) => (true, 4, address),
            _ => return Err("no such kind of address".into()),
        };
        let (address, displacement) = address.split_at(address.find(['+', '-']).unwrap_or(address.len()));
        let displacement =
            if displacement.is_empty() { 0 } else { integer(displacement.trim_start_matches('+'))? };
        let addresses = self.raw(address, channels.count * address_size)?.ok_or("the address is null")?;
        let size = layout.bytes(channels.count);
        let (data, sources) =
            (self.raw(data, size)?, [self.raw(sources[0], size)?, self.raw(sources[1], size)?]);
        require(sources.map(|source| source.is_some()) == [count > 0, count > 1], "the operands do not fit")?;
        require(!matches!(kind, Kind::Store) || data.is_some(), "a store has no data")?;
        require(
            !matches!(kind, Kind::Atomic(..)) || layout.components == 1 && !layout.transposed,
            "an atomic vector",
        )?;
        Ok(Scattered { kind, is_local, layout, addresses, address_size, displacement, data, sources })
    }

    /// The older spelling of an atomic on a dword.
    pub(super) fn svm_atomic(
        &self,
        mnemonic: &[&str],
        operands: &[&str],
        channels: Channels,
    ) -> Flow<Scattered> {
        let (&[_, name], &[address, old, first, second]) = (mnemonic, operands) else {
            return Err("no such instruction".into());
        };
        self.scattered(
            &[name, "ugm"],
            &[&format!("{old}:d32"), &format!("flat[{address}]:a64"), first, second],
            channels,
        )
    }
}

impl Registers {
    pub(super) fn scatter_or_gather(
        &mut self,
        message: &Scattered,
        enabled: u64,
        memory: &mut Memory,
    ) -> Flow {
        let Layout { in_memory, in_register, components, stride, transposed } = message.layout;
        if let (Kind::Load, None) = (message.kind, message.data) {
            // A prefetch cannot fault.
            return Ok(());
        }
        let mut results = Vec::new();
        for channel in each(enabled) {
            let address =
                self.file.get(message.addresses.start + channel * message.address_size, message.address_size);
            let address = address.known("an address")?.wrapping_add(message.displacement);
            let address = truncate(address, 8 * message.address_size as u32);
            let may_be_unaligned =
                components == 1 && !transposed && !matches!(message.kind, Kind::Atomic(..));
            require(
                may_be_unaligned || address.is_multiple_of(in_memory as u64),
                "an address is misaligned",
            )?;
            let (bytes, start) = memory.locate(message.is_local, address, components * in_memory)?;
            for component in 0..components {
                let (at, offset) =
                    (start + component * in_memory, component * stride + channel * in_register);
                let operand = |span: Option<Span>| {
                    span.map_or(Cell::new(0), |span| self.file.get(span.start + offset, in_memory))
                };
                let old = bytes.get(at, in_memory);
                match message.kind {
                    Kind::Load => {}
                    Kind::Store => {
                        bytes.set(at, in_memory, operand(message.data));
                        continue;
                    }
                    Kind::Atomic(update, replaces) => {
                        let [first, second] = message.sources.map(operand);
                        let known = (replaces || old.unset == 0) && first.unset | second.unset == 0;
                        let new = update([old.bits, first.bits, second.bits], 8 * in_memory as u32);
                        bytes.set(at, in_memory, if known { Cell::new(new) } else { Cell::UNSET });
                    }
                }
                results.push((offset, old));
            }
        }
        let Some(data) = message.data else { return Ok(()) };
        if transposed && !results.is_empty() {
            // The answer fills whole registers.
            let end = (components * stride).next_multiple_of(REGISTER).min(data.len);
            (components * stride..end).for_each(|offset| self.file.set(data.start + offset, 1, Cell::UNSET));
        }
        results.into_iter().for_each(|(offset, cell)| self.file.set(data.start + offset, in_register, cell));
        Ok(())
    }
}
