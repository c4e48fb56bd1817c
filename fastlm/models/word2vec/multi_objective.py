from fastlm.models.word2vec.job import word_job as word_job
