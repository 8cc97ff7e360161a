//! Finds the modules in a file. Each comes after the name of its producer and before its string table.

mod attributes;
mod budget;
mod call;
mod constants;
pub mod expand;
mod function;
mod globals;
mod instruction;
mod metadata;
mod module;
mod operations;
mod tables;
mod types;

use std::sync::Arc;

use attrium_ir::Module;

use self::budget::Budget;
use super::fault::{Result, bail, ensure};
use super::stream::{Entry, Record, Span, Stream};
use crate::codes::{self, MAGIC, WRAPPER_MAGIC, block, identification};
use crate::release;

/// The releases whose output is tested. Others are tried, and named if they fail.
const RELEASES: std::ops::RangeInclusive<u32> = 14..=23;

/// About what the tables of any module take.
const EMPTY_MODULE_BYTES: usize = 16 << 10;

pub fn read_file(bytes: &[u8]) -> std::result::Result<Vec<Module>, String> {
    if !super::is_bitcode(bytes) {
        return Err(if bytes.is_empty() { "the file is empty" } else { "this is not LLVM bitcode" }.into());
    }
    let mut producer = String::new();
    unwrap(bytes).and_then(|bytes| read_modules(bytes, &mut producer)).map_err(|fault| {
        let release = producer.strip_prefix("LLVM").and_then(release::version).map(|version| version.0);
        match release.filter(|release| !RELEASES.contains(release)) {
            None => fault.to_string(),
            Some(release) => {
                let (first, last) = RELEASES.into_inner();
                format!("{fault} (LLVM {release} wrote this file; releases {first} to {last} are supported)")
            }
        }
    })
}

/// The bitcode inside the wrapper, if there is one.
fn unwrap(bytes: &[u8]) -> Result<&[u8]> {
    if !bytes.starts_with(&WRAPPER_MAGIC) {
        return Ok(bytes);
    }
    let [_, _, offset, size, _, ..] = bytes.as_chunks().0 else { bail!("the wrapper's header is cut short") };
    let [offset, size] = [offset, size].map(|word| u32::from_le_bytes(*word) as usize);
    let Some(inner) = bytes.get(offset..).and_then(|rest| rest.get(..size)) else {
        bail!("the wrapper runs to byte {}, but the input is cut short at {}", offset + size, bytes.len())
    };
    ensure!(inner.starts_with(&MAGIC), "the wrapper holds no bitcode");
    Ok(inner)
}

fn read_modules(bytes: &[u8], producer: &mut String) -> Result<Vec<Module>> {
    let (stream, budget) = (Stream::new(bytes), Arc::new(Budget::for_file(bytes.len())));
    let (mut modules, mut waiting, mut announced) = (Vec::new(), Vec::new(), false);
    let mut offset = 0;
    while let Some(word) = bytes[offset..].first_chunk::<4>() {
        // A linker joins the bitcode sections of its inputs, and an archiver pads its members.
        if [MAGIC, [0; 4], [b'\n'; 4]].contains(word) {
            announced |= *word == MAGIC;
            offset += 4;
            continue;
        }
        let span = stream.top_level_block(offset)?;
        offset = span.end / 8;
        match span.id {
            block::IDENTIFICATION => {
                announced = true;
                identify(&stream, span, producer)?;
            }
            block::MODULE => {
                announced = false;
                waiting.push((span, release::of_producer(producer)));
            }
            block::STRING_TABLE => {
                let (mut block, mut record) = (stream.open(span), Record::default());
                let found = block.next_record(&mut record)? == Some(codes::SOLE_RECORD);
                let strings = if found { block.blob(&mut record) } else { &[] };
                for (span, release) in waiting.drain(..) {
                    budget.spend(EMPTY_MODULE_BYTES, "modules")?;
                    modules.push(Module { release, ..module::read(bytes, span, strings, budget.clone())? });
                }
            }
            _ => {}
        }
    }
    ensure!(waiting.is_empty(), "the input is cut short: a module has no string table");
    ensure!(!announced, "the input is cut short: there is a header but no module");
    Ok(modules)
}

/// Whether the first module has a summary for ThinLTO.
pub fn has_thin_summary(bytes: &[u8]) -> Result<bool> {
    let (stream, mut record) = (Stream::new(unwrap(bytes)?), Record::default());
    let mut span = stream.top_level_block(MAGIC.len())?;
    while span.id != block::MODULE {
        span = stream.top_level_block(span.end / 8)?;
    }
    let mut module = stream.open(span);
    loop {
        match module.next(&mut record)? {
            Entry::Block(inner) if inner.id == block::THIN_SUMMARY => return Ok(true),
            Entry::End => return Ok(false),
            Entry::Block(_) | Entry::Record(_) => {}
        }
    }
}

fn identify(stream: &Stream<'_>, span: Span, producer: &mut String) -> Result<()> {
    stream.open(span).for_each(&mut Record::default(), |code, mut fields| {
        match code {
            identification::PRODUCER => *producer = String::from_utf8_lossy(&fields.text()).into_owned(),
            identification::EPOCH => {
                let epoch = fields.next()?;
                ensure!(epoch == 0, "the format's epoch is {epoch}, and only epoch 0 is known");
            }
            _ => {}
        }
        Ok(())
    })
}

/// LLVM's names end at a zero byte, so a module with one in a name could not be written as text.
fn check_name(name: &[u8]) -> Result<()> {
    ensure!(!name.contains(&0), "a name holds a zero byte");
    Ok(())
}
