# A plain decision list to compare policies with. The first rule with a mode whose condition holds wins.
name: reference
version: "1"
match: first

rules:
  irreversible:
    when: change.reversibility == "irreversible" && change.risk >= R3
    mode: M4
    description: Irreversible and at least R3.
    require: {approvers: 1, dimensions: [correctness, data_integrity, rollback]}
    fires: [{change.reversibility: irreversible, change.risk: R3}]
    quiet: [{change.reversibility: irreversible, change.risk: R2}]
  incomplete:
    when: size(evidence.missing) > 0 || context.degraded
    mode: M5
    description: Evidence is missing or the context is degraded.
    fires: [{context.degraded: true}]
    quiet: [{change.risk: R4}]
  sensitive:
    when: change.kinds.exists(k, k in ["security", "secret", "migration", "data_loss"])
    mode: M3
    description: Security sensitive, or a data migration.
    require: {dimensions: [correctness, security, data_integrity]}
    fires: [{change.kinds: [migration]}]
    quiet: [{change.kinds: [ci]}]
  wide:
    when: change.source_files > 1 || change.high_novelty
    mode: M2
    description: More than one source file, or high novelty.
    fires: [{change.source_files: 2}]
    quiet: [{change.source_files: 1}]
  verifiable:
    when: checks.exist
    mode: M1
    description: A deterministic verifier exists.
    fires: [{checks.exist: true}]
    quiet: [{checks.exist: false}]
  otherwise:
    when: "true"
    mode: M2
    description: Nothing else applies.
    fires: [{change.risk: R0}]
  needs-tests:
    when: change.has_code
    description: A change to code needs test results.
    require: {evidence: [tests]}
    fires: [{change.has_code: true}]
    quiet: [{change.prose_only: true}]
