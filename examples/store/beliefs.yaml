beliefs:
  - id: bel-001
    claim: Deleted rows make up most of the database file
    category: database
    status: active
    confidence: 0.7
    trajectory:
      - {session: 3, confidence: 0.7, evidence: the file grew, classification: reinforce}
  - id: bel-002
    claim: One SQLite file copes with imports and reads at once
    category: database
    status: active
    confidence: 0.8
