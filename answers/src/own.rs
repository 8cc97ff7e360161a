//! Tells the user's own code from that of the standard libraries and of other dependencies, by its source file.

use attrium_attributes::why::Step;
use attrium_ir::GlobalId;
use attrium_program::outline::is_outline;

use crate::{Place, Source};

/// How the paths start under which toolchains and systems keep their sources and headers, and parts of others.
const SYSTEM_STARTS: [&str; 5] =
    ["/usr/include/", "/usr/local/include/", "/usr/lib/", "/rustc/", "/rust/deps/"];
const SYSTEM_PARTS: [&str; 7] = [
    "/include/c++/",
    "/lib/gcc/",
    "/lib/clang/",
    "/lib/rustlib/",
    "/usr/include/",
    "-none-eabi/include/",
    "-elf/include/",
];

/// The folders that Cargo fetches packages into. The name of the next folder ends in a hash.
const CARGO_FOLDERS: [&str; 2] = ["/registry/src/", "/git/checkouts/"];
const HASH_DIGITS: usize = 16;

/// How the standard libraries' names start, for code with no debug info.
const STANDARD_PATHS: [&str; 6] = ["std::", "core::", "alloc::", "hashbrown::", "__gnu_cxx::", "__rustc::"];

/// Whose code something is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Owner {
    User,
    Dependency,
    System,
}

impl Owner {
    pub fn of(place: &Place) -> Self {
        let path = format!("/{}", place.file);
        let is_fetched = |folder: &&str| {
            let hash = path.split_once(folder).and_then(|split| split.1.split('/').next()?.rsplit_once('-'));
            hash.is_some_and(|(_, hash)| hash.len() == HASH_DIGITS)
        };
        match () {
            () if CARGO_FOLDERS.iter().any(is_fetched) || path.contains("/_deps/") => Self::Dependency,
            () if SYSTEM_STARTS.iter().any(|start| place.file.starts_with(start)) => Self::System,
            () if SYSTEM_PARTS.iter().any(|part| path.contains(part)) => Self::System,
            () => Self::User,
        }
    }
}

/// The place in the user's own code at which a chain leaves it for the last time.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub(crate) struct Site {
    /// The function of the source that it is in, even if that is inlined.
    pub within: String,
    /// The function that is called there, or else what happens.
    pub what: String,
    pub place: Option<Place>,
    /// Its number in its function, which tells apart sites that have no line.
    pub position: Option<u32>,
}

impl Source<'_> {
    pub(crate) fn owner(&self, function: GlobalId) -> Owner {
        let is_standard = || {
            let name = self.name(function).plain();
            STANDARD_PATHS.iter().any(|start| name.starts_with(start)) || name.starts_with("__clang_")
        };
        match self.places.of_function(self.original(function)) {
            _ if self.module[function].is_declaration() => Owner::System,
            Some(place) if is_outline(self.module, function) => Owner::of(&place).max(Owner::Dependency),
            Some(place) => Owner::of(&place),
            None if is_standard() => Owner::System,
            None if is_outline(self.module, function) => Owner::Dependency,
            None => Owner::User,
        }
    }

    /// Whether a step is in the user's own code, or in other code that was inlined there.
    pub(crate) fn is_own(&self, step: &Step) -> bool {
        let locations = step.inst.into_iter().flat_map(|inst| self.places.locations(step.function, inst));
        let mut places = locations.filter_map(|location| self.places.of_location(location));
        self.owner(step.function) == Owner::User
            || !is_outline(self.module, step.function) && places.any(|place| Owner::of(&place) == Owner::User)
    }

    /// The site of a chain. If none of it is the user's, that is its first step.
    pub(crate) fn site(&self, steps: &[Step]) -> Option<Site> {
        let step = steps.iter().rfind(|step| self.is_own(step)).or(steps.first())?;
        let locations: Vec<_> =
            step.inst.iter().flat_map(|&inst| self.places.locations(step.function, inst)).collect();
        let place_at = |depth: usize| self.places.of_location(*locations.get(depth)?);
        let is_own = |&depth: &usize| place_at(depth).is_some_and(|place| Owner::of(&place) == Owner::User);
        let outermost = locations.len().saturating_sub(1);
        let depth = (0..outermost).find(is_own).unwrap_or(outermost);
        let inlined_at = |depth: usize| {
            let subprogram = self.places.subprogram(locations[depth]).filter(|_| depth < outermost)?;
            Some(self.inlined_name(subprogram).plain().to_owned())
        };
        let within = (depth < outermost).then(|| inlined_at(depth)).flatten();
        let called = || Some(self.other(step)?.plain().to_owned());
        let place = place_at(depth).or_else(|| self.places.of_function(step.function));
        let has_line = place_at(depth).is_some_and(|place| place.line > 0);
        Some(Site {
            within: within.unwrap_or_else(|| self.name(step.function).plain().into()),
            what: depth.checked_sub(1).and_then(inlined_at).or_else(called).unwrap_or(step.text.into()),
            place,
            position: step.inst.filter(|_| !has_line).map(|inst| inst.as_u32()),
        })
    }

    /// The crate or library that a function is from: for C and C++, the directory of its file. The system's have none.
    pub(crate) fn unit(&self, function: GlobalId) -> Option<String> {
        if self.owner(function) == Owner::System {
            return None;
        }
        let name = self.name(function);
        let krate = || Some(name.plain().split_once("::").filter(|_| name.is_rust())?.0.to_owned());
        let Some(place) = self.places.of_function(self.original(function)) else {
            return Some(krate().unwrap_or("the program".into()));
        };
        let directory = place.file.rsplit_once('/').map_or(".", |split| split.0);
        if !place.file.ends_with(".rs") {
            return Some(directory.into());
        }
        // A method of a foreign type has that type's crate in its name, so the file tells better.
        let package = format!("/{directory}/");
        let package = package.rsplit_once("/src/").map_or(directory, |split| split.0);
        let here = || Some(std::env::current_dir().ok()?.file_name()?.to_string_lossy().into_owned());
        let last = package.rsplit('/').next().filter(|last| !matches!(*last, "" | "."));
        last.map(String::from).or_else(here)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_tells_whose_code_it_is() {
        for (file, owner) in [
            ("registry/src/lib.rs", Owner::User),
            ("/home/me/usr/lib/a.c", Owner::User),
            (
                "/home/me/.cargo/registry/src/index.crates.io-1949cf8c6b5b557f/log-0.4.1/src/lib.rs",
                Owner::Dependency,
            ),
            ("build/_deps/fmt-src/src/os.cc", Owner::Dependency),
            ("/opt/arm/arm-none-eabi/include/stdio.h", Owner::System),
            ("/rustc/59807616/library/core/src/option.rs", Owner::System),
        ] {
            assert_eq!(Owner::of(&Place { file: file.into(), line: 1, column: 0 }), owner, "{file}");
        }
    }
}
