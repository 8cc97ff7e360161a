//! `attrium_options`

use attrium::Deduction;
use attrium::rewrites::{self, Rewrite};

use crate::boundary::{Error, Kind, Result, Status, Text, guard, needed};

#[derive(Clone, Default)]
pub struct Options {
    analysis: attrium::Options,
    disabled: Vec<Rewrite>,
}

pub fn for_analysis(options: Option<&Options>) -> attrium::Options {
    options.map(|options| options.analysis.clone()).unwrap_or_default()
}

pub fn for_rewrites(options: Option<&Options>) -> rewrites::Options {
    let disabled = options.into_iter().flat_map(|options| options.disabled.iter().copied());
    disabled.fold(rewrites::Options::default().analysis(for_analysis(options)), rewrites::Options::disable)
}

fn change(
    options: Option<&mut Options>,
    new: impl FnOnce(attrium::Options) -> Result<attrium::Options>,
) -> Status {
    guard(|| {
        let options = needed(options, "the options")?;
        options.analysis = new(options.analysis.clone())?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn attrium_options_new() -> Option<Box<Options>> {
    std::panic::catch_unwind(Box::default).ok()
}

#[unsafe(no_mangle)]
extern "C" fn attrium_options_free(_: Option<Box<Options>>) {}

#[unsafe(no_mangle)]
extern "C" fn attrium_options_skip(options: Option<&mut Options>, fact: Text) -> Status {
    change(options, |options| {
        let unknown = || {
            let names: Vec<&str> = Deduction::ALL.iter().map(|kind| kind.name()).collect();
            Error::new(Kind::Name, format_args!("the kinds of fact are {}", names.join(", ")))
        };
        Ok(options.skip(Deduction::from_name(fact.get("the fact")?).ok_or_else(unknown)?))
    })
}

#[unsafe(no_mangle)]
extern "C" fn attrium_options_disable(options: Option<&mut Options>, rewrite: Text) -> Status {
    guard(|| {
        let rewrite = rewrite.get("the rewrite")?.parse().map_err(|names| Error::new(Kind::Name, names))?;
        needed(options, "the options").map(|options| options.disabled.push(rewrite))
    })
}

#[unsafe(no_mangle)]
extern "C" fn attrium_options_add_models(options: Option<&mut Options>, name: Text, text: Text) -> Status {
    change(options, |options| Ok(options.models(name.get("the name")?, text.get("the text")?)?))
}

#[unsafe(no_mangle)]
extern "C" fn attrium_options_assume_types(options: Option<&mut Options>) -> Status {
    change(options, |options| Ok(options.assume_types()))
}
