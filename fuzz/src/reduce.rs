//! Makes a failing module small, by edits to its text that keep it failing.
//!
//! The edits know little of the syntax. Most give an invalid module, which the caller turns down.

/// The lines of a module after one edit.
type Candidate = Vec<String>;

fn is_name_part(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// `line` with each whole `name` replaced.
fn substitute(line: &str, name: &str, replacement: &str) -> String {
    let mut pieces = line.split(name);
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, rest| {
        text + if rest.starts_with(is_name_part) { name } else { replacement } + rest
    })
}

/// The line without the phi operand that comes from `label`.
fn without_incoming(line: &str, label: &str) -> String {
    let Some((head, edges)) = line.split_once("[ ").filter(|_| line.contains("= phi ")) else {
        return line.into();
    };
    let edges = edges.trim_end_matches(" ]").split(" ], [ ").filter(|edge| !edge.ends_with(label));
    format!("{head}[ {} ]", edges.collect::<Vec<_>>().join(" ], [ "))
}

/// The edits that start at the line `at`, the boldest first.
fn edits(lines: &[String], at: usize) -> Vec<Candidate> {
    let line = &lines[at];
    let start = (0..=at).rfind(|&index| lines[index].starts_with("define")).unwrap_or(0);
    let end = (at..lines.len()).find(|&index| lines[index] == "}").unwrap_or(at);
    // Puts `new` in place of some lines, and passes the rest of the function through `adjust`.
    let edit = |until: usize, new: &[&str], adjust: &dyn Fn(&str) -> String| -> Candidate {
        let adjusted = |index: usize| {
            if (start..end).contains(&index) { adjust(&lines[index]) } else { lines[index].clone() }
        };
        let new = new.iter().map(|&line| line.to_owned());
        (0..at).map(adjusted).chain(new).chain((until + 1..lines.len()).map(adjusted)).collect()
    };
    let replace = |until: usize, new: &[&str]| edit(until, new, &str::to_owned);
    let words: Vec<&str> = line.split([' ', ',', '(', ')']).filter(|word| !word.is_empty()).collect();
    let locals = || words.iter().copied().filter(|word| word.starts_with('%'));
    let block = (0..=at)
        .rev()
        .find_map(|index| Some(format!("%{}", lines[index].strip_suffix(':')?)))
        .unwrap_or_default();

    let mut edits = Vec::new();
    if line.starts_with("define") {
        edits.push(replace(end, &[]));
        edits.push(replace(
            end,
            &[&line.replace("define", "declare").replace("internal ", "").replace(" {", "")],
        ));
    }
    if line.ends_with(':') {
        let last = (at + 1..end).find(|&index| lines[index].ends_with(':')).unwrap_or(end) - 1;
        edits.push(edit(last, &[], &|line| without_incoming(line, &block)));
    }
    if line.starts_with("  ") || line.ends_with(':') {
        for until in [at + 8, at + 3].into_iter().filter(|&until| until < end) {
            edits.push(replace(until, &[]));
        }
    }
    if !line.starts_with("target") {
        edits.push(replace(at, &[]));
    }
    match words[..] {
        [name, "=", ..] if name.starts_with('%') && line.starts_with("  ") => {
            let parameters = lines[start].split([' ', ',', ')']).filter(|word| word.starts_with('%'));
            for other in
                locals().skip(1).chain(["0", "1", "null", "0.0", "@record0", "@int0"]).chain(parameters)
            {
                edits.push(edit(at, &[], &|line| substitute(line, name, other)));
            }
        }
        ["br", "label", target]
            if lines.get(at + 1).is_some_and(|next| *next == format!("{}:", &target[1..])) =>
        {
            edits.push(edit(at + 1, &[], &|line| substitute(line, target, &block)));
        }
        ["br" | "switch", ..] if words[1] != "label" => {
            for target in words.windows(2).filter(|pair| pair[0] == "label").map(|pair| pair[1]) {
                let jump = format!("  br label {target}");
                edits.push(replace(at, &[&jump]));
                edits.push(edit(at, &[&jump], &|line| without_incoming(line, &block)));
            }
        }
        _ => {}
    }
    if let Some((call, labels)) = line.split_once(" to label ") {
        let jump = format!("  br label {}", labels.split(' ').next().unwrap_or_default());
        edits.push(replace(at, &[&call.replace("invoke", "call"), &jump]));
    }
    // Flags and attributes are words that can be left out.
    let pieces: Vec<&str> = line.split_inclusive(' ').collect();
    for (index, length) in (1..pieces.len()).flat_map(|index| [(index, 1), (index, 3)]) {
        if index + length <= pieces.len()
            && !line.starts_with("target")
            && pieces[index].starts_with(char::is_lowercase)
        {
            edits.push(replace(
                at,
                &[[&pieces[..index], &pieces[index + length..]].concat().concat().trim_end()],
            ));
        }
    }
    edits
}

/// The smallest module found, from `text` down, of which `fails` still holds.
pub fn reduce(text: &str, mut fails: impl FnMut(&str) -> bool) -> String {
    let join = |lines: &[String]| lines.join("\n") + "\n";
    let mut lines: Candidate = text.lines().map(String::from).collect();
    loop {
        let before = lines.clone();
        let mut at = lines.len();
        while at > 0 {
            at = at.min(lines.len()) - 1;
            let measure = |lines: &Candidate| (lines.len(), lines.iter().map(String::len).sum::<usize>());
            let mut smaller =
                edits(&lines, at).into_iter().filter(|edited| measure(edited) < measure(&lines));
            if let Some(edited) = smaller.find(|edited| fails(&join(edited))) {
                lines = edited;
            }
        }
        if lines == before {
            return join(&lines);
        }
    }
}
