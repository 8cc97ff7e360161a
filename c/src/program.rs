//! `attrium_program`

use std::sync::Arc;

use crate::boundary::{Buffer, Error, Kind, Out, Result, Status, Text, array, give, guard, needed};
use crate::options::{Options, for_analysis, for_rewrites};

/// Its facts share it. It is `None` once a change has failed half way.
pub struct Program(Option<Arc<attrium::Program>>);

const GIVEN_UP: &str = "the program was given up after an internal error";

pub fn shared(program: Option<&Program>) -> Result<&Arc<attrium::Program>> {
    needed(program, "the program")?.0.as_ref().ok_or_else(|| Error::new(Kind::Usage, GIVEN_UP))
}

fn boxed(program: attrium::Program) -> Box<Program> {
    Box::new(Program(Some(Arc::new(program))))
}

/// If `edit` fails or panics, the program is gone.
fn change<T>(
    program: Option<&mut Program>,
    edit: impl FnOnce(attrium::Program) -> Result<(attrium::Program, T)>,
) -> Result<T> {
    let Program(slot) = needed(program, "the program")?;
    let old =
        Arc::try_unwrap(slot.take().ok_or_else(|| Error::new(Kind::Usage, GIVEN_UP))?).map_err(|shared| {
            *slot = Some(shared);
            Error::new(Kind::Usage, "free the facts about a program before you change it")
        })?;
    let (new, result) = edit(old)?;
    *slot = Some(Arc::new(new));
    Ok(result)
}

fn change_in_place<T>(
    program: Option<&mut Program>,
    edit: impl FnOnce(&mut attrium::Program) -> T,
) -> Result<T> {
    change(program, |mut program| {
        let result = edit(&mut program);
        Ok((program, result))
    })
}

/// # Safety
/// As for [`array`].
unsafe fn names<'a>(first: *const Text, count: usize) -> Result<Vec<&'a str>> {
    // SAFETY: the caller's promise.
    unsafe { array(first, count, "the list of symbols") }?.iter().map(|name| name.get("a symbol")).collect()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn attrium_load(paths: *const Text, count: usize, out: Out<'_, Box<Program>>) -> Status {
    give(out, || {
        // SAFETY: the header asks for `count` paths.
        let paths = unsafe { array(paths, count, "the list of paths") }?;
        if paths.is_empty() {
            return Err(Error::new(Kind::Usage, "there is no input"));
        }
        Ok(boxed(attrium::Program::load(paths.iter().map(Text::path).collect::<Result<Vec<_>>>()?)?))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn attrium_load_bytes(
    name: Text,
    bytes: *const u8,
    size: usize,
    out: Out<'_, Box<Program>>,
) -> Status {
    // SAFETY: the header asks for `size` bytes.
    give(out, || {
        Ok(boxed(attrium::Program::from_bytes(name.get("the name")?, unsafe {
            array(bytes, size, "the input")
        }?)?))
    })
}

#[unsafe(no_mangle)]
extern "C" fn attrium_program_free(_: Option<Box<Program>>) {}

#[unsafe(no_mangle)]
unsafe extern "C" fn attrium_close_world(
    program: Option<&mut Program>,
    roots: *const Text,
    count: usize,
) -> Status {
    guard(|| {
        // SAFETY: the header asks for `count` names.
        let roots = unsafe { names(roots, count) }?;
        Ok(change_in_place(program, |program| program.close_world(&roots))??)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn attrium_define_elsewhere(
    program: Option<&mut Program>,
    symbols: *const Text,
    count: usize,
) -> Status {
    guard(|| {
        // SAFETY: the header asks for `count` names.
        let symbols = unsafe { names(symbols, count) }?;
        change_in_place(program, |program| program.define_elsewhere(&symbols))
    })
}

#[unsafe(no_mangle)]
extern "C" fn attrium_annotate(program: Option<&mut Program>, options: Option<&Options>) -> Status {
    guard(|| change_in_place(program, |program| program.annotate(&for_analysis(options))))
}

#[unsafe(no_mangle)]
extern "C" fn attrium_optimize(
    program: Option<&mut Program>,
    options: Option<&Options>,
    remarks: Out<'_, Buffer<u8>>,
) -> Status {
    guard(|| {
        let options = for_rewrites(options).remarks(remarks.is_some());
        let report = change(program, |program| Ok(program.optimize_with(&options)?))?;
        if let Some(remarks) = remarks {
            remarks.write(Buffer::new(
                report.remarks.iter().map(|remark| format!("{remark}\n")).collect::<String>(),
            ));
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn attrium_check(
    program: Option<&Program>,
    options: Option<&Options>,
    rules: Text,
    passed: Out<'_, bool>,
    json: Out<'_, Buffer<u8>>,
) -> Status {
    give(passed, || {
        let answers = shared(program)?.check(rules.get("the text of the rules")?, &for_analysis(options))?;
        json.into_iter().for_each(|json| _ = json.write(Buffer::new(answers.json())));
        Ok(answers.all_hold())
    })
}

#[unsafe(no_mangle)]
extern "C" fn attrium_write(program: Option<&Program>, path: Text) -> Status {
    guard(|| Ok(shared(program)?.write(path.path()?)?))
}

#[unsafe(no_mangle)]
extern "C" fn attrium_to_bitcode(program: Option<&Program>, out: Out<'_, Buffer<u8>>) -> Status {
    give(out, || Ok(Buffer::new(shared(program)?.to_bitcode()?)))
}

#[unsafe(no_mangle)]
extern "C" fn attrium_to_text(program: Option<&Program>, out: Out<'_, Buffer<u8>>) -> Status {
    give(out, || Ok(Buffer::new(shared(program)?.to_text())))
}
