gaps:
  - {id: gap-1, procedure_name: Fetch and compare gauge readings, times_encountered: 3,
     estimated_value: medium, status: registered}
