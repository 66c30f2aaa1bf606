//! The install command for this machine.

use crate::text::unique;

/// Stands for Microsoft's compiler, which no distribution has.
pub(crate) const VISUAL_STUDIO: &str = "visual-studio";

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
        Self {
            deb: deb.to_owned(),
            rpm: rpm.to_owned(),
        }
    }
}

/// One command that installs all of `packages`.
pub fn install_command(packages: &[Package]) -> String {
    if cfg!(target_os = "macos") {
        for_macos(packages)
    } else if cfg!(windows) {
        for_windows(packages)
    } else {
        let os_release = std::fs::read_to_string("/etc/os-release").unwrap_or_default();
        for_linux(&os_release, packages)
    }
}

fn for_linux(os_release: &str, packages: &[Package]) -> String {
    // `ID` names the distribution, and `ID_LIKE` those that it is derived from.
    let mut ids = String::new();
    for line in os_release.lines() {
        if line.starts_with("ID") {
            ids += line;
        }
    }
    let is = |names: &[&str]| names.iter().any(|name| ids.contains(name));
    let (command, uses_rpm) = if is(&["debian", "ubuntu"]) {
        ("sudo apt-get install", false)
    } else if is(&["fedora", "rhel", "centos"]) {
        ("sudo dnf install", true)
    } else if is(&["suse", "sles"]) {
        ("sudo zypper install", true)
    } else {
        ("your distribution's equivalent of: apt-get install", false)
    };
    let mut names: Vec<&str> = Vec::new();
    for package in packages {
        names.push(if uses_rpm { &package.rpm } else { &package.deb });
    }
    format!("{command} {}", unique(names).join(" "))
}

/// The project's own name, which Homebrew and vcpkg mostly use. Fedora's name is nearest to it.
fn project_name(package: &Package) -> &str {
    match package.rpm.as_str() {
        "ninja-build" => "ninja",
        "clang-devel" => "llvm",
        name => name.trim_end_matches("-devel"),
    }
}

fn for_macos(packages: &[Package]) -> String {
    let mut needs_xcode = false;
    let mut formulae = Vec::new();
    for package in packages {
        match package.deb.as_str() {
            "gcc" | "g++" | "clang" | "binutils" | "make" => needs_xcode = true,
            _ => formulae.push(project_name(package)),
        }
    }
    let mut commands = Vec::new();
    if needs_xcode {
        commands.push("xcode-select --install".to_owned());
    }
    if !formulae.is_empty() {
        commands.push(format!("brew install {}", unique(formulae).join(" ")));
    }
    commands.join(" && ")
}

fn for_windows(packages: &[Package]) -> String {
    let mut commands = Vec::new();
    for package in packages {
        commands.push(windows_command(package));
    }
    unique(commands).join("; ")
}

/// Tools come from winget, and libraries from vcpkg.
fn windows_command(package: &Package) -> String {
    let id = match project_name(package) {
        "cmake" => "Kitware.CMake",
        "ninja" => "Ninja-build.Ninja",
        "meson" => "mesonbuild.meson",
        "git" => "Git.Git",
        "python3" => "Python.Python.3.13",
        "clang" | "llvm" => "LLVM.LLVM",
        VISUAL_STUDIO => "Microsoft.VisualStudio.2022.BuildTools",
        "gcc" | "gcc-c++" | "binutils" | "make" | "sh" | "autoconf" | "automake" | "libtool" => {
            "MSYS2.MSYS2"
        }
        library if package.rpm.ends_with("-devel") => return format!("vcpkg install {library}"),
        tool => tool,
    };
    format!("winget install {id}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_family_gets_its_own_names() {
        let packages = [
            Package::new("g++", "gcc-c++"),
            Package::new("make", "make"),
            Package::new("make", "make"),
        ];
        assert_eq!(
            for_linux("ID=ubuntu\nID_LIKE=debian", &packages),
            "sudo apt-get install g++ make"
        );
        assert_eq!(
            for_linux("ID=\"rocky\"\nID_LIKE=\"rhel\"", &packages),
            "sudo dnf install gcc-c++ make"
        );
    }

    #[test]
    fn macos_and_windows_get_their_own_installers() {
        let packages = [
            ("g++", "gcc-c++"),
            ("ninja-build", "ninja-build"),
            ("zlib1g-dev", "zlib-devel"),
        ];
        let packages = packages.map(|(deb, rpm)| Package::new(deb, rpm));
        assert_eq!(
            for_macos(&packages),
            "xcode-select --install && brew install ninja zlib"
        );
        assert_eq!(
            for_windows(&packages[1..]),
            "winget install Ninja-build.Ninja; vcpkg install zlib"
        );
    }
}
