//! The providers, which are the drivers for each kind of device, that a static link takes.

use sysforge::{Lib, Library, Result, Variable};

#[rustfmt::skip]
const IN_PIN: &[&str] = &[
    "bnxt_re", "cxgb4", "efa", "erdma", "hfi1verbs", "hns", "ipathverbs", "irdma", "mana", "mlx4",
    "mlx5", "mthca", "ocrdma", "qedr", "rxe", "siw", "vmw_pvrdma",
];

/// A provider's archive is `libNAME-rdmavN.a`, or `libNAME.a` if it has an API of its own.
const ALL_ARCHIVES: &[&str] = &["*-rdmav*", "efa", "hns", "ionic", "mana", "mlx4", "mlx5"];

/// The providers whose own API the crate binds, each with whether its feature is on.
const DIRECT: [(&str, bool); 2] = [
    ("mlx5", cfg!(feature = "mlx5dv")),
    ("efa", cfg!(feature = "efadv")),
];

pub struct Providers {
    /// `RDMA_CORE_PROVIDERS`, and what it names. Without it, they are all.
    named: Option<(Variable, Vec<String>)>,
    direct: Vec<&'static str>,
}

impl Providers {
    pub fn chosen(source_is_replaced: bool) -> Result<Self> {
        let mut direct = Vec::new();
        for (name, is_on) in DIRECT {
            if is_on {
                direct.push(name);
            }
        }
        let Some(variable) = sysforge::var("RDMA_CORE_PROVIDERS")? else {
            return Ok(Self {
                named: None,
                direct,
            });
        };
        let mut names = Vec::new();
        for item in variable.to_list() {
            // Another source than the pin may have other providers.
            names.push(if source_is_replaced {
                item.to_lowercase()
            } else {
                variable.one_of(&item, IN_PIN)?.to_owned()
            });
        }
        names.extend(direct.iter().map(|name| name.to_string()));
        names.sort();
        names.dedup();
        Ok(Self {
            named: Some((variable, names)),
            direct,
        })
    }

    /// The value of `STATIC_PROVIDERS`, which the crate's patches read.
    pub fn to_build(&self) -> String {
        match &self.named {
            Some((_, names)) => names.join(";"),
            None => "all".to_owned(),
        }
    }

    pub fn add_to(&self, mut recipe: Library) -> Library {
        let archive = |name: &str| Lib::new(name).whole_archive().if_static().optional();
        for name in &self.direct {
            recipe = recipe.libs([Lib::new(*name).whole_archive()]);
        }
        let Some((variable, names)) = &self.named else {
            return recipe.libs(ALL_ARCHIVES.iter().map(|name| archive(name)));
        };
        // A source that the patches do not fit builds all that it has, and would not say that it
        // lacks one.
        for name in names {
            recipe = recipe.libs([archive(&format!("{name}-rdmav*")), archive(name)]);
            if !self.direct.contains(&name.as_str()) {
                recipe = recipe.require_symbols([format!("verbs_provider_{name}")]);
            }
        }
        recipe.require_source(variable.name())
    }
}
