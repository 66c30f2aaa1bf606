//! `cargo sysforge gc` removes items from the store by age and size.

use crate::output::{self, line};
use anyhow::{Result, ensure};
use std::time::Duration;
use sysforge::internal::{self, Item, Store};

/// Remove the least recently used items from the store. It is safe beside running builds
#[derive(clap::Args)]
#[command(after_help = "Example:\n  cargo sysforge gc --max-age 30d --max-size 2G")]
pub struct Gc {
    /// Keep at most this much, such as 500M [default: SYSFORGE_CACHE_SIZE, or 10G]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    max_size: Option<u64>,
    /// Remove what was not used for this long, such as 12h, 30d or 8w
    #[arg(long, value_name = "AGE", value_parser = parse_age)]
    max_age: Option<Duration>,
    #[command(flatten)]
    removal: Removal,
}

// These are the options that `gc` and `clean` share. A doc comment would replace their help text.
#[derive(clap::Args)]
pub struct Removal {
    /// Only show what would be removed
    #[arg(long)]
    dry_run: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn parse_size(text: &str) -> sysforge::Result<u64> {
    internal::parse_size("SIZE", text)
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
    let number: f64 = number.trim().parse().map_err(|_| ADVICE)?;
    Duration::try_from_secs_f64(number * f64::from(seconds)).map_err(|_| ADVICE)
}

impl Gc {
    pub fn run(self) -> Result<()> {
        let store = Store::open()?;
        let max_size = match self.max_size {
            Some(size) => size,
            None => Store::size_limit()?,
        };
        let surplus = store.surplus(max_size, self.max_age)?;
        // What is being built is in use, so it is no error if that stays.
        self.removal.remove(&store, surplus, Store::sweep)?;
        Ok(())
    }
}

impl Removal {
    /// Removes `items`, calls `sweep`, and reports what was done. Returns how many of the items
    /// stay because they are being built.
    pub fn remove(&self, store: &Store, items: Vec<Item>, sweep: fn(&Store)) -> Result<usize> {
        let verb = if self.dry_run {
            "Would remove"
        } else {
            "Removed"
        };
        let mut removed = Vec::new();
        let mut bytes = 0;
        let mut busy = 0;
        let mut failed = 0;
        for item in items {
            // The description comes from the item's files, so it is made while those are there.
            let description = super::list::as_json(&item);
            let outcome = if self.dry_run {
                Ok(true)
            } else {
                store.remove(&item)
            };
            match outcome {
                Ok(true) => {
                    output::status(verb, &item.id);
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
        } else if self.dry_run {
            line(format!("{} would be freed", output::bytes(bytes)));
        } else {
            line(format!("{} freed", output::bytes(bytes)));
        }
        ensure!(
            failed == 0,
            "{} could not be removed",
            output::count(failed, "item")
        );
        Ok(busy)
    }
}
