"""All that knows the AFNO paper: its tables, figures and claims, as one study on top of `bench.report`."""
