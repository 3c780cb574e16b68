weak: {labels: weak.tsv, audio: weak}
unlabeled: {audio: unlabeled}
validation: {labels: validation.tsv, audio: validation}
test: {labels: test.tsv, audio: test}
