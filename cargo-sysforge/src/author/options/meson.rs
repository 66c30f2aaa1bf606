//! This file learns a Meson project's options from Meson's introspection.

use super::{ProjectOption, ProjectOptions, leave_out};
use crate::author::build_draft::Setter;
use crate::author::tools::{stdout_of, tool};
use serde_json::Value;
use std::path::Path;

/// The words for on and off that an option may take. A boolean option takes the first pair.
const SPELLINGS: [[&str; 2]; 3] = [["true", "false"], ["enabled", "disabled"], ["yes", "no"]];

pub fn ask(project: &Path) -> Option<ProjectOptions> {
    let mut meson = tool("MESON", "meson");
    meson.args(["introspect", "--buildoptions", "meson.build"]);
    let output = stdout_of(meson.current_dir(project))?;
    // Meson may print its progress first.
    let json = output.lines().find(|line| line.starts_with("[{"))?;
    let entries: Vec<Value> = serde_json::from_str(json).ok()?;
    let all: Vec<ProjectOption> = entries.iter().filter_map(option_in).collect();
    Some(ProjectOptions {
        lean: leave_out(&all, ProjectOption::is_unwanted),
        all,
        ..ProjectOptions::default()
    })
}

/// The option that an entry describes, if it is the project's own and can be turned off.
fn option_in(entry: &Value) -> Option<ProjectOption> {
    let name = entry["name"].as_str()?;
    let is_of_subproject = name.contains(':');
    if entry["section"] != "user" || is_of_subproject {
        return None;
    }
    let [on, off] = if entry["type"] == "boolean" {
        SPELLINGS[0]
    } else {
        let choices = entry["choices"].as_array()?;
        let is_offered = |[_, off]: &[&str; 2]| choices.contains(&Value::from(*off));
        SPELLINGS.into_iter().find(is_offered)?
    };
    let is_on = match &entry["value"] {
        Value::Bool(is_on) => Some(*is_on),
        value if value == "auto" => None,
        value => Some(value != off),
    };
    Some(ProjectOption {
        name: name.to_owned(),
        description: entry["description"].as_str().unwrap_or("").to_owned(),
        is_on,
        is_certain: true,
        is_advanced: false,
        turn_on: Setter::call("define", &[name, on]),
        turn_off: Setter::call("define", &[name, off]),
    })
}
