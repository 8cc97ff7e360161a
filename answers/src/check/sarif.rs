//! The findings of a check as SARIF 2.1.0, which code-review tools read.

use std::path::Path;

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::{Finding, Findings};
use crate::{Place, Verdict};

fn uri(file: &str) -> String {
    let escape = |byte: u8| match byte {
        b'/' | b'.' | b'-' | b'_' | b'~' | b'+' => char::from(byte).to_string(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    let scheme = if file.starts_with('/') { "file://" } else { "" };
    scheme.to_owned() + &file.bytes().map(escape).collect::<String>()
}

/// In a message, brackets start a link and braces a placeholder.
fn message(text: &str) -> Value {
    let escaped = text
        .replace('\\', "\\\\")
        .replace('[', "\\[")
        .replace(']', "\\]")
        .replace('{', "{{")
        .replace('}', "}}");
    json!({ "text": escaped })
}

fn rule_id(finding: &Finding) -> &str {
    finding.rule.as_deref().unwrap_or(&finding.requirement)
}

/// The lines of the source files that have been read.
#[derive(Default)]
struct Sources(FxHashMap<String, Vec<Vec<u8>>>);

impl Sources {
    /// Debug info counts a column in bytes, and SARIF in UTF-16 units. Without the source, the line is taken for ASCII.
    fn column(&mut self, place: &Place) -> usize {
        let lines = self.0.entry(place.file.clone()).or_insert_with(|| {
            let path = Some(Path::new(&place.file)).filter(|path| path.is_file());
            let bytes = path.and_then(|path| std::fs::read(path).ok()).unwrap_or_default();
            bytes.split(|&byte| byte == b'\n').map(Vec::from).collect()
        });
        let (line, column) = (place.line as usize, place.column as usize);
        let Some(before) = lines.get(line - 1).and_then(|line| line.get(..column - 1)) else { return column };
        // clang counts a byte-order mark, which is no part of the text.
        String::from_utf8_lossy(before).trim_start_matches('\u{feff}').encode_utf16().count() + 1
    }

    fn location(&mut self, function: &str, place: &Place) -> Value {
        let mut physical = json!({ "artifactLocation": { "uri": uri(&place.file) }, "region": { "startLine": place.line.max(1) } });
        if place.line > 0 && place.column > 0 {
            physical["region"]["startColumn"] = self.column(place).into();
        }
        json!({
            "physicalLocation": physical,
            "logicalLocations": [{ "decoratedName": function, "kind": "function" }],
        })
    }

    /// Code-review tools refuse a whole log in which one location has no file, so each gets the nearest that is known.
    fn result(&mut self, finding: &Finding, input: &Place) -> Value {
        let own = [finding.chain.first().and_then(|link| link.place.as_ref()), finding.place.as_ref()];
        let with_line = own.into_iter().flatten().find(|place| place.line > 0);
        let site = finding.site.as_ref().filter(|_| finding.is_of_site).and_then(|site| site.place.as_ref());
        let place = site.or(with_line).or(own[0]).or(own[1]).or(finding.rule_place.as_ref()).unwrap_or(input);
        let cause = finding.chain.last().map(|link| format!(": {}", link.text)).unwrap_or_default();
        let mut result = json!({
            "ruleId": rule_id(finding),
            "level": "error",
            "message": message(&format!("{}: {}{cause}", finding.title(), finding.message)),
            "locations": [self.location(&finding.function, place)],
            "properties": { "verdict": finding.verdict },
        });
        result["partialFingerprints"] = json!({ "attrium/v1": finding.fingerprint });
        if finding.baseline.is_some() {
            result["baselineState"] = if finding.excused { "unchanged" } else { "new" }.into();
        }
        if finding.excused {
            (result["level"], result["suppressions"]) = ("note".into(), json!([{ "kind": "external" }]));
        }
        let mut nearest = place;
        let mut steps = Vec::new();
        for link in &finding.chain {
            nearest = link.place.as_ref().unwrap_or(nearest);
            let mut location = self.location(&link.function, nearest);
            location["message"] = message(&link.text);
            steps.push(json!({ "location": location }));
        }
        if !steps.is_empty() {
            result["codeFlows"] = json!([{ "threadFlows": [{ "locations": steps }] }]);
        }
        result
    }
}

impl Findings {
    /// A SARIF log with one result for each failure. One that has no other place is put at the start of `input`.
    pub fn to_sarif(&self, input: &Path) -> Value {
        let mut rules: Vec<&str> = self.results.iter().map(rule_id).collect();
        rules.sort_unstable();
        rules.dedup();
        let rules: Vec<Value> =
            rules.into_iter().map(|id| json!({ "id": id, "shortDescription": message(id) })).collect();
        let left_out = self.results.iter().filter(|finding| !finding.left_out.is_empty());
        let notes = left_out.map(|finding| format!("{}: paths that abort are left out", finding.title()));
        let notes: Vec<Value> = self
            .warnings
            .iter()
            .cloned()
            .chain(notes)
            .map(|note| json!({ "message": message(&note) }))
            .collect();
        let (mut sources, input) = (Sources::default(), Place::at_line(input, 1));
        let failures = self.results.iter().filter(|finding| finding.verdict != Verdict::Holds);
        let failures: Vec<Value> = failures.map(|finding| sources.result(finding, &input)).collect();
        json!({
            "version": "2.1.0",
            "runs": [{
                "tool": { "driver": { "name": "attrium", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
                "invocations": [{ "executionSuccessful": true, "toolExecutionNotifications": notes }],
                "columnKind": "utf16CodeUnits",
                "results": failures,
            }],
        })
    }
}
