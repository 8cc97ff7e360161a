//! What a program reaches by where it lies or by its spelling, and not through a name in the IR: the start of a
//! section, memory at a low address, the bytes of a function, and a symbol in assembly.

use attrium_ir::attributes::ModRef;
use attrium_ir::{GlobalId, InlineAsm};

use super::clause::{function_attributes, null_is_valid};
use super::memory::{Byte, Object, Storage, has_string, join, split};
use super::scalar::{Datum, Scalar};
use super::{Flow, Machine, Stop, require};

/// The size of every function.
pub const CODE_SIZE: u64 = 8;
const CODE_BYTE: u64 = 0xc3;

/// Where boot code finds a record of the firmware's.
const LOW_ADDRESS: u64 = 512;

impl Machine<'_> {
    /// Puts a record at address zero if some function may use it, and one close by in a freestanding program.
    pub(super) fn create_low_memory(&mut self) {
        let module = self.module;
        let functions = || module.definitions().map(|(id, _)| id);
        let uses_null = functions().any(|id| null_is_valid(module, id));
        let mut attributes = functions().flat_map(|id| function_attributes(module, id));
        let is_freestanding = attributes.any(|attribute| has_string(module, attribute, "no-builtins", b""));
        for address in [uses_null.then_some(0), is_freestanding.then_some(LOW_ADDRESS)].into_iter().flatten()
        {
            let words = [0, 41 << 32 | 40, 0, 0].map(|word| split(Scalar::new(word), 8)).concat();
            let bytes = words.into_iter().map(|value| Byte { value, ..Byte::default() }).collect();
            self.memory.low.push(self.memory.objects.len());
            self.memory.objects.push(Object {
                address,
                storage: Storage::Static,
                bytes,
                freed: false,
                dormant: false,
            });
        }
    }

    /// An access to an object, which must not be code to write to, or at address zero where that is no address.
    pub(super) fn check_place(&self, object: usize, mode: ModRef) -> Flow {
        let object = &self.memory.objects[object];
        require(mode == ModRef::READ || !object.storage.is_constant(), "a write to a constant")?;
        let functions = self.stack.iter().rev().filter_map(|&index| self.activations[index].function);
        let mut defined = functions.filter(|&id| !self.module[id].is_declaration());
        require(
            object.address != 0 || defined.next().is_some_and(|id| null_is_valid(self.module, id)),
            "an invalid access",
        )
    }

    /// A function, whose bytes remember whose they are.
    pub(super) fn allocate_code(&mut self, function: Option<GlobalId>, align: u64) -> Flow<Scalar> {
        let address = self.allocate(Storage::Code(function), CODE_SIZE, align)?;
        self.preset(address, &[Scalar::new(CODE_BYTE).based_on(address); CODE_SIZE as usize]);
        Ok(address)
    }

    /// The function whose code is at `pointer`, there or as a copy. `None` stands for the outside's.
    pub(super) fn code_at(&self, pointer: Scalar) -> Flow<Option<GlobalId>> {
        let code = self.memory.locate(pointer, CODE_SIZE).and_then(|(id, offset)| {
            let object = &self.memory.objects[id];
            let bytes = &object.bytes[offset..][..CODE_SIZE as usize];
            let is_whole = bytes
                .iter()
                .all(|byte| (byte.value.bits, byte.value.object) == (CODE_BYTE, bytes[0].value.object));
            let may_run = matches!(object.storage, Storage::Code(_) | Storage::Executable);
            self.memory.storage(bytes[0].value).filter(|_| is_whole && may_run)
        });
        match code {
            Some(Storage::Code(function)) => Ok(function),
            _ => Err(Stop::Inconclusive("a call of something that is no function")),
        }
    }

    /// Runs nothing at all, `incl SYMBOL(%rip)` or `leaq SYMBOL(%rip), $0`.
    pub(super) fn run_assembly(&mut self, assembly: InlineAsm) -> Flow<Datum> {
        let text = String::from_utf8_lossy(self.module.pools.bytes(assembly.text)).replace("$$", "$");
        let (mnemonic, operands) = text.split_once(' ').unwrap_or((&text, ""));
        let symbol = operands.split_once("(%rip)").and_then(|(name, _)| self.module.find_global(name));
        match (mnemonic, symbol.and_then(|id| self.addresses.get(&id).copied())) {
            ("", _) => Ok(Datum::default()),
            ("leaq", Some(address)) => Ok(address.alone()),
            ("incl", Some(address)) => {
                let next = join(&self.read(address, 4)?).map(|bits| Some(bits + 1));
                self.write(address, &split(next, 4), true).map(|()| Datum::default())
            }
            _ => Err(Stop::Inconclusive("assembly that cannot be assembled")),
        }
    }
}
