//! A precompiled header may be missing, stale or GCC's, so its source is included in its place.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::arguments::{Language, options, resolve};
use super::entry::Entry;

/// The name under which the compiler finds a precompiled header: `X` for `X.pch`, `X.gch` or `X.gch/c++`.
fn included_as(output: &Path) -> Option<PathBuf> {
    let is_precompiled = |path: &&Path| path.extension().is_some_and(|end| end == "gch" || end == "pch");
    Some(output.ancestors().take(2).find(is_precompiled)?.with_extension(""))
}

/// Removes the entries that precompile headers, and makes the others do without them.
pub fn replace(entries: &mut Vec<Entry>) {
    let headers = entries.extract_if(.., |entry| entry.language == Language::Header);
    let source = |entry: Entry| {
        let name = included_as(entry.output.as_ref()?)?;
        // CMake precompiles an empty file, with an `-include` of the header.
        let includes_it = entry.flags.iter().any(|word| resolve(&entry.compiler.directory, word) == name);
        (!includes_it).then_some((name, entry.source))
    };
    let sources: HashMap<PathBuf, PathBuf> = headers.filter_map(source).collect();
    for entry in entries {
        let directory = &entry.compiler.directory;
        let searched =
            || [""].into_iter().chain(entry.flags.iter().filter_map(|word| word.strip_prefix("-I")));
        let source_of = |name: &Path| {
            let listed = searched().find_map(|path| sources.get(&resolve(&directory.join(path), name)));
            let source = listed.map(PathBuf::as_path).or(directory.join(name).is_file().then_some(name))?;
            // Told of it with `-include`, the driver would take a precompiled header that lies beside it.
            Some(["-Xclang", "-include", "-Xclang", source.to_str()?].map(String::from).to_vec())
        };
        let replace = |option: &[String]| match option {
            [word, name] if word == "-include" => source_of(name.as_ref()).unwrap_or_else(|| option.to_vec()),
            [word, file] if word == "-include-pch" => {
                let as_it_is = || directory.join(file).exists().then(|| option.to_vec());
                source_of(&Path::new(file).with_extension("")).or_else(as_it_is).unwrap_or_default()
            }
            _ => option.to_vec(),
        };
        entry.flags = options(&entry.flags).flat_map(replace).collect();
    }
}
