//! The findings of a check as SARIF 2.1.0, which code-review tools read.

use serde_json::{Value, json};

use super::{Finding, Findings};
use crate::{Link, Place, Verdict};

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

fn location(function: &str, place: Option<&Place>) -> Value {
    let mut location = json!({ "logicalLocations": [{ "decoratedName": function, "kind": "function" }] });
    if let Some(place) = place {
        let physical = &mut location["physicalLocation"];
        *physical = json!({ "artifactLocation": { "uri": uri(&place.file) } });
        for (key, number) in
            [("startLine", place.line), ("startColumn", place.column)].into_iter().take_while(|n| n.1 > 0)
        {
            physical["region"][key] = number.into();
        }
    }
    location
}

fn rule_id(finding: &Finding) -> &str {
    finding.rule.as_deref().unwrap_or(&finding.requirement)
}

fn result(finding: &Finding) -> Value {
    let step = |link: &Link| {
        let mut location = location(&link.function, link.place.as_ref());
        location["message"] = message(&link.text);
        json!({ "location": location })
    };
    let place = finding.chain.first().and_then(|link| link.place.as_ref()).or(finding.place.as_ref());
    let cause = finding.chain.last().map(|link| format!(": {}", link.text)).unwrap_or_default();
    let mut result = json!({
        "ruleId": rule_id(finding),
        "level": "error",
        "message": message(&format!("{}: {}{cause}", finding.title(), finding.message)),
        "locations": [location(&finding.function, place)],
        "properties": { "verdict": finding.verdict },
    });
    if !finding.chain.is_empty() {
        result["codeFlows"] =
            json!([{ "threadFlows": [{ "locations": finding.chain.iter().map(step).collect::<Vec<_>>() }] }]);
    }
    result
}

impl Findings {
    /// A SARIF log with one result for each failure.
    pub fn to_sarif(&self) -> Value {
        let mut rules: Vec<&str> = self.results.iter().map(rule_id).collect();
        rules.sort_unstable();
        rules.dedup();
        let rules: Vec<Value> =
            rules.into_iter().map(|id| json!({ "id": id, "shortDescription": message(id) })).collect();
        let left_out = self.results.iter().filter(|finding| !finding.left_out.is_empty());
        let notes =
            left_out.map(|finding| format!("{}: paths that end the process are left out", finding.title()));
        let notes: Vec<Value> = self
            .warnings
            .iter()
            .cloned()
            .chain(notes)
            .map(|note| json!({ "message": message(&note) }))
            .collect();
        let failures: Vec<Value> =
            self.results.iter().filter(|finding| finding.verdict != Verdict::Holds).map(result).collect();
        json!({
            "version": "2.1.0",
            "runs": [{
                "tool": { "driver": { "name": "attrium", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
                "invocations": [{ "executionSuccessful": true, "toolExecutionNotifications": notes }],
                "results": failures,
            }],
        })
    }
}
