//! A recipe with several pins.

use super::{Library, Pin};

impl Library {
    /// Adds a version to fall back on, so that moving a recipe to a new version breaks no offline
    /// build. Call it for the newer versions first.
    ///
    /// It is the last resort, where no installation will do and the newer ones cannot be had. With
    /// the `vendored` feature or the mode `source`, it is used only if the user names it.
    /// `SYSFORGE_NAME_VERSION` fixes the choice, and
    /// [`Installed::version_reason`](crate::Installed::version_reason) explains it.
    pub fn earlier(mut self, pin: Pin) -> Self {
        self.earlier.push(pin);
        self
    }

    /// Every pin, newest first.
    pub(crate) fn pins(&self) -> Vec<Pin> {
        let newest = Pin {
            sources: self.sources.clone(),
            patches: self.patches.clone(),
            ..Pin::new(&self.version)
        };
        [vec![newest], self.earlier.clone()].concat()
    }

    /// The recipe as it would be if `pin` were its only one.
    pub(crate) fn at(&self, pin: &Pin) -> Self {
        Self {
            version: pin.version.clone(),
            sources: pin.sources.clone(),
            patches: pin.patches.clone(),
            build: pin.build.clone().or(self.build.clone()),
            needs: [self.needs.clone(), pin.needs.clone()].concat(),
            earlier: Vec::new(),
            ..self.clone()
        }
    }
}
