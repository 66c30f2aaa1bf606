//! The install command for this machine's distribution.

use crate::text::unique;

/// One package, under its names in the two large families.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Package {
    /// The name in Debian and Ubuntu.
    pub deb: String,
    /// The name in Fedora, RHEL and SUSE.
    pub rpm: String,
}

impl Package {
    pub(crate) fn new(deb: &str, rpm: &str) -> Self {
        Self { deb: deb.to_owned(), rpm: rpm.to_owned() }
    }
}

/// One command that installs all of `packages`.
pub fn install_command(packages: &[Package]) -> String {
    command_for(&std::fs::read_to_string("/etc/os-release").unwrap_or_default(), packages)
}

fn command_for(os_release: &str, packages: &[Package]) -> String {
    let ids: String = os_release.lines().filter(|line| line.starts_with("ID")).collect();
    let is = |names: &[&str]| names.iter().any(|name| ids.contains(name));
    let (command, rpm) = if is(&["debian", "ubuntu"]) {
        ("sudo apt-get install", false)
    } else if is(&["fedora", "rhel", "centos"]) {
        ("sudo dnf install", true)
    } else if is(&["suse", "sles"]) {
        ("sudo zypper install", true)
    } else {
        ("your distribution's equivalent of: apt-get install", false)
    };
    let names = packages.iter().map(|package| if rpm { package.rpm.as_str() } else { package.deb.as_str() });
    format!("{command} {}", unique(names).join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_family_gets_its_own_names() {
        let packages = [Package::new("g++", "gcc-c++"), Package::new("make", "make"), Package::new("make", "make")];
        assert_eq!(command_for("ID=ubuntu\nID_LIKE=debian", &packages), "sudo apt-get install g++ make");
        assert_eq!(command_for("ID=\"rocky\"\nID_LIKE=\"rhel\"", &packages), "sudo dnf install gcc-c++ make");
    }
}
