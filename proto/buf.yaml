version: v2
lint:
  use: [STANDARD]
  # Long calls all return an Operation, and tables all travel as Rows.
  except: [RPC_REQUEST_RESPONSE_UNIQUE, RPC_RESPONSE_STANDARD_NAME]
breaking:
  use: [FILE]
