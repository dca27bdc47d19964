use std::sync::LazyLock;
use std::{env, fs, process};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::wire::scan::{Scanner, scalar_text};
use crate::wire::spelling::same_name;

/// The process that sent a message, as it describes itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Host {
    /// The machine's name.
    pub machine_name: Option<String>,
    /// The program's name.
    pub process_name: Option<String>,
    /// The operating system's id of the process.
    // .NET fails on a null here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub process_id: Option<u32>,
    /// The entry assembly in .NET, and the program's name in Rust.
    pub assembly: Option<String>,
    /// The version of that assembly.
    pub assembly_version: Option<String>,
    /// The runtime, such as `10.0.0` or `Rust`.
    pub framework_version: Option<String>,
    /// The version of the bus library, whichever that is.
    pub mass_transit_version: Option<String>,
    /// The operating system.
    pub operating_system_version: Option<String>,
}

impl Host {
    /// This process.
    pub fn current() -> &'static Self {
        static CURRENT: LazyLock<Host> = LazyLock::new(|| {
            let program = env::current_exe().ok();
            let program =
                program.and_then(|path| Some(path.file_stem()?.to_string_lossy().into_owned()));
            let program = program.unwrap_or_default();
            Host {
                machine_name: Some(machine_name()),
                process_name: Some(program.clone()),
                process_id: Some(process::id()),
                assembly: Some(program),
                // A library cannot know the version of the program that it is in.
                assembly_version: Some(String::new()),
                framework_version: Some("Rust".to_owned()),
                mass_transit_version: Some(
                    concat!("Nimbus ", env!("CARGO_PKG_VERSION")).to_owned(),
                ),
                operating_system_version: Some(env::consts::OS.to_owned()),
            }
        });
        &CURRENT
    }

    /// Takes what it can from a JSON object, so that one odd field does not hide the others.
    pub(super) fn read(json: &str) -> Option<Self> {
        let members: Vec<_> = Scanner::new(json).members().collect();
        let text = |name| {
            let (_, value) = members.iter().find(|(key, _)| same_name(key, name))?;
            Some(scalar_text(value)?.into_owned())
        };
        json.starts_with('{').then(|| Self {
            machine_name: text("machineName"),
            process_name: text("processName"),
            process_id: text("processId").and_then(|id| id.parse().ok()),
            assembly: text("assembly"),
            assembly_version: text("assemblyVersion"),
            framework_version: text("frameworkVersion"),
            mass_transit_version: text("massTransitVersion"),
            operating_system_version: text("operatingSystemVersion"),
        })
    }

    pub(super) fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_else(|_| "{}".to_owned())
    }
}

pub(super) fn current_json() -> &'static str {
    static JSON: LazyLock<String> = LazyLock::new(|| Host::current().to_json());
    &JSON
}

fn machine_name() -> String {
    let name = fs::read_to_string("/proc/sys/kernel/hostname").ok();
    let name = name.or_else(|| {
        ["COMPUTERNAME", "HOSTNAME"]
            .iter()
            .find_map(|v| env::var(v).ok())
    });
    name.map_or_else(|| "localhost".to_owned(), |name| name.trim().to_owned())
}
