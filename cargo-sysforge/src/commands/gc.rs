use crate::output::{self, line};
use anyhow::{Result, ensure};
use std::time::Duration;
use sysforge::internal::{self, Item, Store};

/// Remove the least recently used items from the store. It is safe beside running builds
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cargo sysforge gc --max-age 30d --max-size 2G")]
pub struct Gc {
    /// Keep at most this much, such as 500M [default: SYSFORGE_CACHE_SIZE, or 10G]
    #[arg(long, value_name = "SIZE", value_parser = |text: &str| internal::parse_size("SIZE", text))]
    max_size: Option<u64>,
    /// Remove what was not used for this long, such as 12h, 30d or 8w
    #[arg(long, value_name = "AGE", value_parser = parse_age)]
    max_age: Option<Duration>,
    #[command(flatten)]
    removal: Removal,
}

#[derive(clap::Args)]
pub struct Removal {
    /// Only show what would be removed
    #[arg(long)]
    dry_run: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn parse_age(text: &str) -> Result<Duration, &'static str> {
    const ADVICE: &str = "use a number and a unit: s, min, h, d or w";
    let text = text.trim().to_lowercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).ok_or(ADVICE)?);
    let units = [
        ("seconds", 1),
        ("minutes", 60),
        ("hours", 3600),
        ("days", 86_400),
        ("weeks", 604_800),
    ];
    // `m` could be minutes or months.
    let (_, seconds) = units
        .into_iter()
        .find(|(name, _)| name.starts_with(unit) && unit != "m")
        .ok_or(ADVICE)?;
    Duration::try_from_secs_f64(
        number.trim().parse::<f64>().map_err(|_| ADVICE)? * f64::from(seconds),
    )
    .map_err(|_| ADVICE)
}

impl Gc {
    pub fn run(self) -> Result<()> {
        let store = Store::open()?;
        let surplus = store.surplus(
            self.max_size.map_or_else(Store::size_limit, Ok)?,
            self.max_age,
        )?;
        // What is being built is in use, and so no garbage.
        self.removal.remove(&store, surplus, Store::sweep).map(drop)
    }
}

impl Removal {
    /// Returns how many of `items` stay because they are being built.
    pub fn remove(&self, store: &Store, items: Vec<Item>, sweep: fn(&Store)) -> Result<usize> {
        let (mut removed, mut bytes, mut busy, mut failed) = (Vec::new(), 0, 0, 0);
        for item in items {
            let description = super::list::as_json(&item);
            match if self.dry_run {
                Ok(true)
            } else {
                store.remove(&item)
            } {
                Ok(true) => {
                    output::status(
                        if self.dry_run {
                            "Would remove"
                        } else {
                            "Removed"
                        },
                        &item.id,
                    );
                    removed.push(description);
                    bytes += item.bytes;
                }
                Ok(false) => {
                    output::warn(format!("{} is being built, and stays", item.id));
                    busy += 1;
                }
                Err(error) => {
                    output::error(&error.into());
                    failed += 1;
                }
            }
        }
        if !self.dry_run {
            sweep(store);
        }
        if self.json {
            output::json(&removed.into());
        } else {
            line(format!(
                "{} {}freed",
                output::bytes(bytes),
                if self.dry_run { "would be " } else { "" }
            ));
        }
        ensure!(
            failed == 0,
            "{} could not be removed",
            output::count(failed, "item")
        );
        Ok(busy)
    }
}
