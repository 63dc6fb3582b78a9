slots:
  micro_hypotheses:
    - {claim: The retry fixes the flaky import test, confidence: 0.75, formed: "14:02:11",
       category: tests, outcome: corrected}
    - {claim: The fixture needs the new column, confidence: 0.7, formed: "14:09:40",
       category: tests, outcome: confirmed}
    - {claim: The nightly run stays under ten minutes, confidence: 0.6, formed: "14:20:03",
       category: tests, outcome: null, resolves_when: the next nightly run}
