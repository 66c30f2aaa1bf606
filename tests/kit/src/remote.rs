//! A remote cache in its documented layout, for tests that have no `cargo sysforge`.

use crate::Sandbox;

impl Sandbox {
    /// Adds the builds in `store` to the directory `remote`, unsigned.
    pub fn copy_builds_to_remote(&self) -> &Self {
        for entry in self.sh("mkdir -p remote/v3; ls store/v3/builds").lines() {
            self.sh(&format!("tar -czf upload -C store/v3/builds/{entry} ."));
            let id = &self.sha256("upload")[..32];
            self.sh(&format!("mv upload remote/v3/{entry}.{id}.tar.gz"));
            let key = entry.rsplit_once('.').unwrap().0;
            let read_set = self.read(&format!("store/v3/builds/{entry}/read.txt"));
            let read_set = read_set.replace('\\', "\\\\").replace('\n', "\\n");
            self.write(
                &format!("remote/v3/{key}.{id}.txt"),
                format!("read set: {read_set}\n"),
            );
            let bits = format!("{:0128b}", u128::from_str_radix(id, 16).unwrap());
            for count in 0..=24 {
                self.write(&format!("remote/v3/{key}.latest{}.txt", &bits[..count]), id);
            }
        }
        self
    }
}
